#include "formats/writable.h"

#include "formats/block_codec.h"

#define HADOOP "org.apache.hadoop.io."

/* The first are by rm_type. */
static const rm_writable writables[] = {
    {HADOOP "NullWritable", RM_TYPE_NULL, RM_WRITABLE_FIXED, 0},
    {HADOOP "BooleanWritable", RM_TYPE_BOOLEAN, RM_WRITABLE_FIXED, 1},
    {HADOOP "IntWritable", RM_TYPE_INT, RM_WRITABLE_FIXED, 4},
    {HADOOP "LongWritable", RM_TYPE_LONG, RM_WRITABLE_FIXED, 8},
    {HADOOP "FloatWritable", RM_TYPE_FLOAT, RM_WRITABLE_FIXED, 4},
    {HADOOP "DoubleWritable", RM_TYPE_DOUBLE, RM_WRITABLE_FIXED, 8},
    {HADOOP "Text", RM_TYPE_STRING, RM_WRITABLE_TEXT, 0},
    {HADOOP "BytesWritable", RM_TYPE_BYTES, RM_WRITABLE_SIZED, 0},
    {HADOOP "ByteWritable", RM_TYPE_INT, RM_WRITABLE_FIXED, 1},
    {HADOOP "ShortWritable", RM_TYPE_INT, RM_WRITABLE_FIXED, 2},
    {HADOOP "VIntWritable", RM_TYPE_INT, RM_WRITABLE_VARIABLE, 0},
    {HADOOP "VLongWritable", RM_TYPE_LONG, RM_WRITABLE_VARIABLE, 0},
    {"org.apache.hadoop.hbase.io.ImmutableBytesWritable", RM_TYPE_BYTES, RM_WRITABLE_SIZED, 0},
};

const rm_writable *rm_writable_named(rowmill_bytes name)
{
    static const rm_writable opaque = {"", RM_TYPE_BYTES, RM_WRITABLE_OPAQUE, 0};

    for (size_t i = 0; i < RM_COUNT(writables); i++)
        if (rm_equal(name, rm_text(writables[i].name)))
            return &writables[i];
    return &opaque;
}

const rm_writable *rm_writable_for(rm_type type)
{
    return &writables[type == RM_TYPE_AVRO ? RM_TYPE_STRING : type];
}

static uint64_t get_big(rm_parser *in, unsigned size)
{
    uint64_t bits = 0;

    while (size--)
        bits = bits << 8 | rm_get_byte(in);
    return bits;
}

void rm_put_big(rm_buffer *out, uint64_t value, unsigned size)
{
    const uint64_t swapped = __builtin_bswap64(value);

    rm_put(out, (const char *)&swapped + sizeof swapped - size, size);
}

/* From -112 up the first byte is the number. Below that it counts the bytes that follow: from -113
 * down for a number that is not negative, and from -121 down for the complement of one that is. */
int64_t rm_get_vlong(rm_parser *in)
{
    const int byte = (int)rm_get_byte(in), first = byte < 128 ? byte : byte - 256;

    if (first >= -112)
        return first;
    const bool negative = first < -120;
    const uint64_t bits = get_big(in, (unsigned)((negative ? -120 : -112) - first));
    return (int64_t)(negative ? ~bits : bits);
}

void rm_put_vlong(rm_buffer *out, uint64_t value)
{
    const unsigned size = (rm_bit_width(value) + 7) / 8;

    rm_put_byte(out, value < 128 ? (unsigned)value : 256 - 112 - size);
    if (value >= 128)
        rm_put_big(out, value, size);
}

void rm_put_hadoop_text(rm_buffer *out, rowmill_bytes text)
{
    rm_put_vlong(out, text.size);
    rm_put_bytes(out, text);
}

static void get_fixed(const rm_writable *writable, rm_parser *in, rm_value *value)
{
    const uint64_t bits = get_big(in, writable->size),
                   sign = 1ULL << (8 * writable->size + 63) % 64;
    float single;

    if (value->type == RM_TYPE_FLOAT) {
        memcpy(&single, &bits, sizeof single);
        value->real = single;
    } else if (value->type == RM_TYPE_DOUBLE) {
        memcpy(&value->real, &bits, sizeof bits);
    } else {
        value->integer =
            value->type == RM_TYPE_BOOLEAN ? bits != 0 : (int64_t)((bits ^ sign) - sign);
    }
}

bool rm_writable_get(const rm_writable *writable, rowmill_bytes bytes, rm_value *value)
{
    rm_parser in = rm_parser_of(bytes);

    *value = (rm_value){.type = writable->type};
    switch (writable->form) {
    case RM_WRITABLE_FIXED:
        get_fixed(writable, &in, value);
        break;
    case RM_WRITABLE_VARIABLE:
        value->integer = rm_get_vlong(&in);
        in.failed |= value->type == RM_TYPE_INT && value->integer != (int32_t)value->integer;
        break;
    case RM_WRITABLE_SIZED:
        value->text = rm_get_bytes(&in, rm_get_big32(&in));
        break;
    case RM_WRITABLE_TEXT:
        value->text = rm_get_hadoop_text(&in);
        break;
    case RM_WRITABLE_OPAQUE:
        value->text = rm_get_bytes(&in, bytes.size);
        break;
    }
    return !in.failed && rm_parser_left(&in) == 0;
}

void rm_writable_put(rm_buffer *out, const rm_writable *writable, const rm_value *value)
{
    if (writable->form == RM_WRITABLE_TEXT) {
        rm_put_hadoop_text(out, value->text);
    } else if (writable->form == RM_WRITABLE_SIZED) {
        rm_put_big(out, value->text.size, 4);
        rm_put_bytes(out, value->text);
    } else if (writable->type == RM_TYPE_FLOAT) {
        rm_put_big(out, rm_load32(&(float){(float)value->real}), writable->size);
    } else {
        rm_put_big(out, (uint64_t)value->integer, writable->size);
    }
}
