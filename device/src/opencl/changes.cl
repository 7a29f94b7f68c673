// Helpers that let the host see and undo a launch without moving whole buffers.

// Appends each page of 64 words that differs from the standing copy to `found`, as its number, a
// bit for each changed word and its words; and brings the copy up to date. found[0] counts the pages,
// including those that did not fit.
kernel void find_changes(global const uint *now, global uint *standing, uint pages, global uint *found, uint capacity) {
    uint page = get_global_id(0);
    if (page >= pages)
        return;
    now += page * 64;
    standing += page * 64;
    uint16 differences = 0;
    for (uint part = 0; part < 4; part++)
        differences |= vload16(part, now) ^ vload16(part, standing);
    if (!any(differences != 0))
        return;
    uint slot = atomic_inc(found);
    if (slot >= capacity)
        return;
    global uint *entry = found + 1 + slot * 67;
    ulong changed = 0;
    for (uint word = 0; word < 64; word++) {
        changed |= (ulong)(now[word] != standing[word]) << word;
        standing[word] = entry[3 + word] = now[word];
    }
    entry[0] = page;
    entry[1] = (uint)changed;
    entry[2] = (uint)(changed >> 32);
}

// Each piece is three words: where it goes, where its words are, and how many.
kernel void apply_patch(global uint *buffer, global const uint *pieces, uint count, global const uint *words) {
    uint piece = get_global_id(0);
    if (piece >= count)
        return;
    uint3 place = vload3(piece, pieces);
    for (uint word = 0; word < place.z; word++)
        buffer[place.x + word] = words[place.y + word];
}
