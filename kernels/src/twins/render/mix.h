// CSS's blend modes, and luminance masks.

// Less than an 8-bit step, and far more than a rounding error.
#define SLIGHT 0.001f

SKC_INLINE float3 straight(float4 color) {
    float scale = 1.0f / greater(color.w, SLIGHT * SLIGHT);
    return (float3)(clamped(color.x * scale, 0.0f, 1.0f), clamped(color.y * scale, 0.0f, 1.0f),
                    clamped(color.z * scale, 0.0f, 1.0f));
}

SKC_INLINE float hard_light(float back, float front) {
    return front <= 0.5f ? back * (front * 2.0f) : 1.0f - (1.0f - back) * (2.0f - front * 2.0f);
}

SKC_INLINE float soft_light(float back, float front) {
    float lifted = back <= 0.25f ? ((back * 16.0f - 12.0f) * back + 4.0f) * back : sqrt(back);
    return back + (front * 2.0f - 1.0f) * (front <= 0.5f ? back * (1.0f - back) : lifted - back);
}

SKC_INLINE float mix_channel(float back, float front, uint mode) {
    switch (mode) {
    case MIX_MULTIPLY: return back * front;
    case MIX_SCREEN: return back + front - back * front;
    case MIX_OVERLAY: return hard_light(front, back);
    case MIX_DARKEN: return lesser(back, front);
    case MIX_LIGHTEN: return greater(back, front);
    case MIX_COLOR_DODGE: return lesser(back / greater(1.0f - front, SLIGHT), 1.0f);
    case MIX_COLOR_BURN: return 1.0f - lesser((1.0f - back) / greater(front, SLIGHT), 1.0f);
    case MIX_HARD_LIGHT: return hard_light(back, front);
    case MIX_SOFT_LIGHT: return soft_light(back, front);
    case MIX_DIFFERENCE: return fabs(back - front);
    case MIX_EXCLUSION: return back + front - back * front * 2.0f;
    default: return front;
    }
}

SKC_INLINE float darkest(float3 rgb) { return lesser(lesser(rgb.x, rgb.y), rgb.z); }
SKC_INLINE float lightest(float3 rgb) { return greater(greater(rgb.x, rgb.y), rgb.z); }
SKC_INLINE float luminosity(float3 rgb) { return rgb.x * 0.3f + rgb.y * 0.59f + rgb.z * 0.11f; }

// The colour with one's hue, another's saturation and a third's luminosity, paled until it fits.
SKC_INLINE float3 compose(float3 hue, float3 saturation, float3 light) {
    float range = lightest(hue) - darkest(hue), level = luminosity(light);
    float stretch = range > SLIGHT ? (lightest(saturation) - darkest(saturation)) / range : 0.0f;
    float3 offset = (hue - luminosity(hue)) * stretch;
    float room = lesser(level / greater(-darkest(offset), SLIGHT), (1.0f - level) / greater(lightest(offset), SLIGHT));
    return offset * lesser(room, 1.0f) + level;
}

SKC_INLINE float3 mix_colors(float3 back, float3 front, uint mode) {
    if (mode >= MIX_HUE)
        return compose(mode == MIX_HUE || mode == MIX_COLOR ? front : back,
                       mode == MIX_SATURATION || mode == MIX_COLOR ? front : back, mode == MIX_LUMINOSITY ? front : back);
    return (float3)(mix_channel(back.x, front.x, mode), mix_channel(back.y, front.y, mode), mix_channel(back.z, front.z, mode));
}

// Lays `amount` of a premultiplied colour in front of a pixel.
SKC_INLINE float4 in_front(float4 pixel, float4 color, float amount, uint mode) {
    if (mode == MIX_PLUS_LIGHTER) {
        float4 sum = added(pixel, color, amount);
        return (float4)(lesser(sum.x, 1.0f), lesser(sum.y, 1.0f), lesser(sum.z, 1.0f), greater(sum.w, 0.0f));
    }
    float3 front = color.xyz;
    if (mode != MIX_NORMAL)
        front = front * pixel.w + mix_colors(straight(color_of(pixel)), straight(color), mode) * (color.w * (1.0f - pixel.w));
    float clear = 1.0f - color.w * amount;
    return (float4)(front * amount + pixel.xyz * clear, pixel.w * clear);
}

SKC_INLINE float mask_of(float4 color, uint kind) {
    if (kind == MASK_ALPHA)
        return color.w;
    float3 rgb = color.xyz;
    if (kind == MASK_LINEAR_LUMINANCE) {
        // A cubic that stays within half an 8-bit step of sRGB's curve.
        float3 encoded = straight(color);
        rgb = ((encoded * 0.3053f + 0.6822f) * encoded + 0.0125f) * rgb;
    }
    return clamped(rgb.x * 0.2125f + rgb.y * 0.7154f + rgb.z * 0.0721f, 0.0f, 1.0f);
}
