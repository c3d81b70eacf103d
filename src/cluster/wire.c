#include "cluster/wire.h"

uint64_t rm_wire_number(rm_wire *wire, uint64_t value)
{
    if (wire->sends)
        rm_put_varint(&wire->out, value);
    return wire->receives ? rm_get_varint(&wire->in) : value;
}

uint64_t rm_wire_gain(rm_wire *wire, uint64_t value)
{
    const uint64_t passed = rm_wire_number(wire, value);

    return wire->receives ? passed : 0;
}

void rm_wire_same(rm_wire *wire, uint64_t value)
{
    const bool differs = rm_wire_number(wire, value) != value;

    wire->in.failed |= differs;
}

void rm_wire_plain(rm_wire *wire, void *value, size_t size)
{
    if (wire->sends)
        rm_put(&wire->out, value, size);
    if (!wire->receives)
        return;
    const rowmill_bytes arrived = rm_get_bytes(&wire->in, size);
    if (arrived.size)
        memcpy(value, arrived.data, arrived.size);
}

rowmill_bytes rm_wire_bytes(rm_wire *wire, rowmill_bytes bytes)
{
    const uint64_t size = rm_wire_number(wire, bytes.data ? bytes.size + 1 : 0);

    if (wire->sends && size) {
        rm_put_bytes(&wire->out, bytes);
        rm_put_byte(&wire->out, 0);
    }
    if (!wire->receives)
        return bytes;
    const rowmill_bytes arrived = rm_get_bytes(&wire->in, size);
    return arrived.size ? rm_bytes(arrived.data, arrived.size - 1) : (rowmill_bytes){0};
}

const char *rm_wire_text(rm_wire *wire, const char *text)
{
    return rm_wire_bytes(wire, text ? rm_text(text) : (rowmill_bytes){0}).data;
}

void *rm_wire_room(rm_wire *wire, void *items, size_t size, rm_arena *arena)
{
    return wire->receives ? rm_arena_zero(arena, size) : items;
}

rowmill_status rm_wire_check(const rm_wire *wire, rowmill_error *err)
{
    if (wire->in.failed || rm_parser_left(&wire->in))
        return rm_no_common_plan(err);
    return rm_buffer_check(&wire->out, err);
}
