//! Every built-in function beside Intel's CPU runtime, on random inputs, within the specification's bounds.

use std::fmt::Write;

use skc::device::Element;

use super::{CLANG, Launch};
use crate::{Need, Suite};

const ITEMS: usize = 2048;
const INTEGERS: [&str; 8] = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"];
const ROUNDINGS: [&str; 4] = ["_rte", "_rtz", "_rtp", "_rtn"];

/// How many ulp the device may be off, and expressions. `a`, `b` and `c` are any numbers, `p` and `q` lie in
/// 0.5 to 4, `n` is a small `int`, and `t` and `e` take second results. The runtime's `fract` is wrong for a `half` that is not finite.
#[rustfmt::skip]
const FLOAT_FUNCTIONS: &[(u64, &str)] = &[
    (0, "a + b; a - b; a * b; -a; ceil(a); copysign(a, b); fabs(a); fdim(a, b); floor(a); fma(a, b, c); fmax(a, b); fmin(a, b); fmod(a, b)"),
    (0, "fract(isfinite(a) ? a : p, &t); (fract(a, &t), t); frexp(a, &e); ldexp(a, n); logb(a); maxmag(a, b); minmag(a, b); modf(a, &t); (modf(a, &t), t)"),
    (0, "nan((U)n); nextafter(a, b); remainder(a, b); remquo(a, b, &e); rint(a); round(a); trunc(a); sign(a); step(p, q)"),
    (0, "clamp(p, (T)1, q + 1); min(p, q); max(p, q); select(a, b, (U)n); bitselect(p, q, p * 2); cross((T3)(n, 1, 2), (T3)(3, n, 4)).y"),
    (0, "select((T2)(a), (T2)(b), (U2)(n)).x"),
    (2, "cbrt(a); rsqrt(a); log1p(a); degrees(p); radians(a); mad(p, q, p); mix(p, p + q, q / 4)"),
    (3, "a / b; sqrt(a); exp(a); exp2(a); exp10(a); expm1(a); log(a); log2(a); log10(a)"),
    (4, "acos(a); acosh(a); asin(a); asinh(a); cos(a); cosh(a); cospi(a); hypot(a, b); sin(a); sincos(a, &t); (sincos(a, &t), t); sinh(a); sinpi(a)"),
    (5, "acospi(a); asinpi(a); atan(a); atanh(a); atanpi(a); tan(a); tanh(a)"),
    (6, "atan2(a, b); atan2pi(a, b); tanpi(a); dot((T4)(p, q, 1, 2), (T4)(q)); length((T3)(p, q, n)); distance((T2)(p, q), (T2)(-q)); normalize((T4)(p, q, n, 1)).z"),
    (16, "erf(a); erfc(a); pow(a, b); pown(a, n); powr(a, b); rootn(a, n); tgamma(a); lgamma(p + 3); lgamma_r(p + 3, &e); smoothstep((T)0, (T)5, p)"),
];
/// For `float` only. The `native_` functions have no bound, so they are held to that of the `half_` ones.
const REDUCED: &str = "_cos(p / 4); _divide(p, q); _exp(p); _exp2(p); _exp10(p); _log(p + 1); _log2(p + 1); _log10(p + 1); _powr(p, q); \
    _recip(p); _rsqrt(p); _sin(p / 2); _sqrt(p); _tan(p / 4)";
const FAST_GEOMETRY: &str =
    "fast_length((T2)(p, q)); fast_distance((T2)(p, q), (T2)(-q)); fast_normalize((T3)(p, q, 1)).x";
const FLOAT_TO_INTEGER: &str = "isequal(a, b); isnotequal(a, b); isgreater(a, b); isgreaterequal(a, b); isless(a, b); islessequal(a, b); \
    islessgreater(a, b); isfinite(a); isinf(a); isnan(a); isnormal(a); isordered(a, b); isunordered(a, b); signbit(a); ((T2)(a) < (T2)(b)).x; \
    !(a >= b); a != b; ilogb(isnan(a) ? p : a); (frexp(p, &e), e); (remquo(p * n, q, &e), e % 8); (lgamma_r(n + (T)0.5f, &e), e); (int)(p * n)";
const INTEGER_FUNCTIONS: &str = "(T)((U)a + (U)b); (T)((U)a - (U)b); (T)((ulong)a * b); a / d; a % d; a / 8; a % 8; (T)(a << b); a >> b; (T)((U)a << 5); \
    a >> 5; (long)a >> 37; (ulong)a << 37; a & b; a | b; a ^ b; ~a; a < b; a <= b; a == b; a > b; ((T2)(a) + (T2)(b)).x; ((T2)(a) >> (T2)(b)).x; \
    ((T2)(a) / (T2)(d)).x; ((T2)(a) % (T2)(d)).x; ((T2)(a) < (T2)(b)).x; abs(a); abs_diff(a, b); add_sat(a, b); hadd(a, b); rhadd(a, b); \
    clamp(a, min(b, c), max(b, c)); clz(a); ctz(a); mad_hi(a, b, c); max(a, b); min(a, b); mul_hi(a, b); rotate(a, b); sub_sat(a, b); \
    popcount(a); bitselect(a, b, c); select(a, b, c); mul24((int)(short)a, (int)(char)b); mad24((uint)(ushort)a, (uint)(uchar)b, (uint)c); \
    upsample((char)a, (uchar)b); upsample((ushort)a, (ushort)b); upsample((int)a, (uint)b); any((int2)(a, b)); all((int2)(a, b))";

/// An expression, the type of its result, and how far it may be off.
type Check = (String, &'static str, u64);

pub fn add(suite: &mut Suite) {
    for name in INTEGERS.into_iter().chain(["half", "float", "double"]) {
        suite.add(format!("opencl_c::builtins::{name}"), &[CLANG, Need::Platform("Intel")], move || {
            compare(name)
        });
    }
}

fn checks(name: &'static str) -> Vec<Check> {
    let each = |list: &str, result, ulps| {
        Vec::from_iter(list.split("; ").map(|expression| (expression.to_string(), result, ulps)))
    };
    let (is_float, mut checks) = (!INTEGERS.contains(&name), Vec::new());
    for rounding in ROUNDINGS {
        checks.extend(["half", "float", "double"].map(|to| (format!("convert_{to}{rounding}(a)"), to, 0)));
        // NaN must give 0, but the runtime's `convert_uint_sat_rtz` gives the largest number.
        checks.extend(INTEGERS.map(|to| (format!("convert_{to}_sat{rounding}(a == a ? a : 0)"), "long", 0)));
    }
    if !is_float {
        // The runtime's is wrong for the other types: its -1967877 * -51 - 1082270222 is INT_MAX.
        checks.extend(
            (!["int", "uint", "long"].contains(&name)).then(|| ("mad_sat(a, b, c)".into(), "long", 0)),
        );
        return [checks, each(INTEGER_FUNCTIONS, "long", 0)].concat();
    }
    // The model rounds the true result, and so may be half an ulp off itself; in double precision a few.
    let own_error = |ulps| {
        if ulps == 0 {
            0
        } else if name == "double" {
            3
        } else {
            1
        }
    };
    checks.extend(FLOAT_FUNCTIONS.iter().flat_map(|&(ulps, list)| each(list, name, ulps + own_error(ulps))));
    checks.extend(each(FLOAT_TO_INTEGER, "long", 0));
    if name != "half" {
        checks.extend(each(
            "shuffle((T4)(a, b, c, p), (U2)(n)).x; shuffle2((T2)(a, b), (T2)(c, p), (U2)(n)).y",
            name,
            0,
        ));
        checks.extend(
            ROUNDINGS
                .map(|rounding| (format!("(vstore_half{rounding}(a, 1, h), vload_half(1, h))"), "float", 0)),
        );
        checks.extend(each("(vstorea_half3((T3)(a, b, c), 1, h), vloada_half3(1, h).z); (vstore_half2((T2)(a, b), 1, h), vload_half2(1, h).y)", "float", 0));
    }
    if name == "float" {
        checks.extend(
            [REDUCED.replace('_', "half_"), REDUCED.replace('_', "native_"), FAST_GEOMETRY.into()]
                .iter()
                .flat_map(|list| each(list, name, 8192)),
        );
    }
    checks
}

/// Bits of every kind: any at all, small numbers, and those at the edges.
fn input(element: Element, random: &mut fastrand::Rng) -> u64 {
    let bits = 8 * element.bytes() as u32;
    let number = match random.u8(..8) {
        0 | 1 => return random.u64(..) >> (64 - bits),
        2 if !element.is_float() => return (1u64 << random.u32(..bits)) - random.u64(..2),
        _ if !element.is_float() => {
            return (random.i64(..) >> random.u32(..64)) as u64 & u64::MAX >> (64 - bits);
        }
        2 => random.choice([0.0, -0.0, 1.0, -1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN]).unwrap(),
        3 => f64::from(random.i32(-12..12)) / 2.0,
        _ => (2.0 * random.f64() - 1.0) * random.choice([1.0, 4.0, 100.0]).unwrap(),
    };
    match element {
        Element::Half => half::f16::from_f64(number).to_bits().into(),
        Element::Float => (number as f32).to_bits().into(),
        _ => number.to_bits(),
    }
}

fn compare(name: &'static str) {
    let (element, checks) = (Element::named(name).unwrap(), checks(name));
    let unsigned = |element: Element| INTEGERS[2 * element.bytes().ilog2() as usize + 1];
    let mut source =
        String::from("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#pragma OPENCL FP_CONTRACT OFF\n");
    for suffix in ["", "2", "3", "4"] {
        writeln!(
            source,
            "typedef {name}{suffix} T{suffix}; typedef {}{suffix} U{suffix};",
            unsigned(element)
        )
        .unwrap();
    }
    source += "kernel void k(global const T *in, global ulong *out) { int i = get_global_id(0), n = i % 17 - 8, e;
        T a = in[3 * i], b = in[3 * i + 1], c = in[3 * i + 2], t, d = b == 0 || b == (T)-1 ? (T)3 : b, p = 0.5f + i % 29 / 8.25f, q = 0.5f + i % 31 / 9.0f;
        ulong room[2]; half *h = (half *)room;\n";
    for (at, (expression, result, _)) in checks.iter().enumerate() {
        let bits = unsigned(Element::named(result).unwrap());
        writeln!(source, "out[{at} * {ITEMS} + i] = as_{bits}(({result})({expression}));").unwrap();
    }
    let mut random = fastrand::Rng::with_seed(1);
    // A signalling NaN is not among the inputs that the specification defines results for.
    let quiet = |bits: u64| {
        if element.number(bits).is_nan() { bits | u64::MAX >> (65 - 8 * element.bytes()) } else { bits }
    };
    let inputs = Vec::from_iter((0..3 * ITEMS).map(|_| quiet(input(element, &mut random))));
    let values = String::from_iter(inputs.iter().map(|bits| format!("{bits} ")));
    let arguments = format!(
        "<size={} {}> {values} <size={} fill=0 dump>",
        inputs.len() * element.bytes(),
        unsigned(element),
        8 * ITEMS * checks.len()
    );
    let launch = Launch::new(&(source + "}"), &[ITEMS as u32, 16], &arguments);
    let results = |device| {
        let after = launch.after(&format!("--device {device} --build-options -cl-std=CL2.0"));
        serde_json::from_value::<Vec<u64>>(after["out"].clone()).unwrap()
    };

    let (ours, theirs, mut faults) = (results("model"), results("opencl"), String::new());
    for ((expression, result, ulps), (ours, theirs)) in
        checks.iter().zip(ours.chunks(ITEMS).zip(theirs.chunks(ITEMS)))
    {
        let result = Element::named(result).unwrap();
        let is_near = |a: u64, b: u64| {
            a.abs_diff(b) <= *ulps
                || (result.is_float()
                    && (result.number(a) == result.number(b)
                        || (result.number(a).is_nan() && result.number(b).is_nan())))
        };
        if let Some(item) = (0..ITEMS).find(|&item| !is_near(ours[item], theirs[item])) {
            let operands = Vec::from_iter(inputs[3 * item..][..3].iter().map(|&bits| element.number(bits)));
            let [ours, theirs] = [ours[item], theirs[item]].map(|bits| (bits, result.number(bits)));
            writeln!(faults, "{expression} of {operands:?} in item {item}: {ours:x?} on the model, {theirs:x?} on the device").unwrap();
        }
    }
    assert!(faults.is_empty(), "{faults}");
}
