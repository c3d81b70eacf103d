#include "store/symbols.h"

#include "base/cpu.h"

#include <stdlib.h>

#define SLOT_BITS 10
#define SAMPLE_SIZE (24 * RM_KIB)
#define ROUNDS 5
/* While training, an escaped byte counts as a symbol numbered from here. */
#define BYTE_CODES 256
#define ALL_CODES 512

/* Symbols of three bytes or more are found by a hash of their first three, one to a slot; shorter
 * ones by the next two bytes. A match is a code, with the bytes that it consumes above it. */
typedef struct matcher {
    uint64_t words[1 << SLOT_BITS], masks[1 << SLOT_BITS];
    uint32_t long_matches[1 << SLOT_BITS];
    uint16_t short_matches[1 << 16];
} matcher;

RM_INLINE size_t slot_of(uint64_t word)
{
    return (uint32_t)word * (0x9e3779b1U << 8) >> (32 - SLOT_BITS);
}

static void matcher_fill(matcher *self, const rm_symbol_table *table)
{
    for (size_t i = 0; i < RM_COUNT(self->words); i++) {
        self->words[i] = 1;
        self->masks[i] = self->long_matches[i] = 0;
    }
    for (size_t byte = 0; byte < 256; byte++)
        self->short_matches[byte] = 1 << 8 | RM_ESCAPE_CODE;
    for (unsigned code = 0; code < table->count; code++)
        if (table->lengths[code] == 1)
            self->short_matches[table->words[code]] = (uint16_t)(1 << 8 | code);
    for (size_t second = 1; second < 256; second++)
        memcpy(self->short_matches + second * 256, self->short_matches, 256 * sizeof(uint16_t));
    for (unsigned code = 0; code < table->count; code++) {
        const uint64_t word = table->words[code];
        const unsigned length = table->lengths[code];
        if (length == 2) {
            self->short_matches[word] = (uint16_t)(2 << 8 | code);
        } else if (length > 2) {
            self->words[slot_of(word)] = word;
            self->masks[slot_of(word)] = rm_low_bits(8 * length);
            self->long_matches[slot_of(word)] = length << 8 | code;
        }
    }
}

RM_INLINE unsigned match(const matcher *self, uint64_t word)
{
    const size_t at = slot_of(word);
    const unsigned longer = self->long_matches[at], shorter = self->short_matches[word & 0xffff];
    unsigned found = shorter;

    /* A branch here could not be predicted, and compilers for x86 insist on one. */
#ifdef RM_X86
    __asm__("cmpq %1, %2; cmovel %3, %0"
            : "+r"(found)
            : "m"(self->words[at]), "r"(word & self->masks[at]), "rm"(longer)
            : "cc");
#else
    found = (word & self->masks[at]) == self->words[at] ? longer : shorter;
#endif
    return found;
}

typedef struct candidate {
    uint64_t word;
    uint32_t length, gain;
} candidate;

typedef struct trainer {
    matcher matcher;
    uint16_t pair_counts[ALL_CODES * ALL_CODES];
    uint32_t counts[ALL_CODES];
    uint32_t *pairs; /* those with a count */
    size_t pair_total;
    candidate *candidates;
    size_t candidate_count;
} trainer;

static candidate symbol_of(const rm_symbol_table *table, unsigned code)
{
    return code < BYTE_CODES ? (candidate){table->words[code], table->lengths[code], 0}
                             : (candidate){code - BYTE_CODES, 1, 0};
}

static bool ends_string(uint64_t word, unsigned length)
{
    return word >> (8 * length - 8) == RM_STRING_END;
}

static void count_pair(trainer *self, unsigned first, unsigned second)
{
    const uint32_t pair = first * ALL_CODES + second;

    if (self->pair_counts[pair]++ == 0)
        self->pairs[self->pair_total++] = pair;
}

/* Encodes the sample, counting each symbol and each pair of neighbours. */
static void count_symbols(trainer *self, const rm_symbol_table *table, rowmill_bytes sample)
{
    unsigned previous = ALL_CODES;

    matcher_fill(&self->matcher, table);
    memset(self->counts, 0, sizeof self->counts);
    for (size_t at = 0; at < sample.size;) {
        const uint64_t word = rm_load64(sample.data + at);
        const unsigned found = match(&self->matcher, word), length = found >> 8;
        const unsigned byte = BYTE_CODES + (word & 0xff);
        const unsigned code = (found & 0xff) == RM_ESCAPE_CODE ? byte : found & 0xff;

        self->counts[code]++;
        self->counts[byte] += length > 1;
        if (previous != ALL_CODES)
            count_pair(self, previous, code);
        if (previous != ALL_CODES && length > 1)
            count_pair(self, previous, byte);
        at += length;
        previous = (uint8_t)sample.data[at - 1] == RM_STRING_END ? ALL_CODES : code;
    }
}

static int by_symbol(const void *a, const void *b)
{
    const candidate *x = a, *y = b;
    return x->word != y->word ? (x->word > y->word) - (x->word < y->word)
                              : (int)x->length - (int)y->length;
}

static int by_gain(const void *a, const void *b)
{
    const candidate *x = a, *y = b;
    return x->gain != y->gain ? (x->gain < y->gain) - (x->gain > y->gain) : by_symbol(a, b);
}

static void gather_candidates(trainer *self, const rm_symbol_table *table, bool with_pairs)
{
    size_t count = 0, kept = 0;

    for (unsigned code = 0; code < ALL_CODES; code++) {
        if (self->counts[code] == 0)
            continue;
        candidate single = symbol_of(table, code);
        /* A byte without a symbol costs two and a mispredicted branch, so bytes are favoured. */
        single.gain = self->counts[code] * (single.length == 1 ? 8 : single.length);
        self->candidates[count++] = single;
    }
    for (size_t i = 0; i < self->pair_total; i++) {
        const uint32_t pair = self->pairs[i], seen = self->pair_counts[pair];
        const candidate first = symbol_of(table, pair / ALL_CODES),
                        second = symbol_of(table, pair % ALL_CODES);
        const uint32_t length = RM_MIN(first.length + second.length, 8U);

        self->pair_counts[pair] = 0;
        if (with_pairs && seen >= 4 && first.length < 8)
            self->candidates[count++] =
                (candidate){first.word | second.word << (8 * first.length), length, seen * length};
    }
    self->pair_total = 0;
    qsort(self->candidates, count, sizeof(candidate), by_symbol);
    for (size_t i = 0; i < count; i++) {
        if (kept && by_symbol(&self->candidates[kept - 1], &self->candidates[i]) == 0)
            self->candidates[kept - 1].gain += self->candidates[i].gain;
        else
            self->candidates[kept++] = self->candidates[i];
    }
    qsort(self->candidates, kept, sizeof(candidate), by_gain);
    self->candidate_count = kept;
}

static void choose_symbols(const trainer *self, rm_symbol_table *table)
{
    bool taken[1 << SLOT_BITS] = {false};

    /* The end mark always has a code, so it is never escaped. */
    table->words[0] = RM_STRING_END;
    table->lengths[0] = 1;
    table->count = 1;
    for (size_t i = 0; i < self->candidate_count && table->count < RM_ESCAPE_CODE; i++) {
        const candidate *next = &self->candidates[i];
        if (next->length > 2 ? taken[slot_of(next->word)]
                             : next->length == 1 && next->word == RM_STRING_END)
            continue;
        taken[slot_of(next->word)] |= next->length > 2;
        table->words[table->count] = next->word;
        table->lengths[table->count++] = (uint8_t)next->length;
    }
    /* Those that end a string come first, so that a comparison tells them. */
    for (unsigned code = 1, enders = 1; code < table->count; code++) {
        const candidate moved = symbol_of(table, code);
        if (!ends_string(moved.word, moved.length))
            continue;
        table->words[code] = table->words[enders];
        table->lengths[code] = table->lengths[enders];
        table->words[enders] = moved.word;
        table->lengths[enders++] = (uint8_t)moved.length;
    }
}

/* Copies stretches from all over the stream. */
static size_t take_sample(const rm_stream *stream, char *sample)
{
    const size_t size = stream->starts[stream->groups];
    const size_t step = RM_MAX(RM_MIN(size / SAMPLE_SIZE, stream->groups / 48), 1);
    size_t used = 0;

    for (size_t group = 0; group < stream->groups && used + 1 < SAMPLE_SIZE; group += step) {
        const size_t whole = stream->starts[group + 1] - stream->starts[group];
        const size_t length = RM_MIN(RM_MIN(whole, 512), SAMPLE_SIZE - used);
        memcpy(sample + used, stream->text + stream->starts[group], length);
        used += length;
        sample[used - 1] = (char)RM_STRING_END;
    }
    return used;
}

rowmill_status rm_symbols_train(const rm_stream *stream, rm_arena *arena, rm_symbol_table *table,
                                rowmill_error *err)
{
    const rm_arena_mark mark = rm_arena_save(arena);
    trainer *self;
    char *sample;

    RM_NEW_ZERO(self, arena, 1);
    RM_NEW(self->pairs, arena, 2 * SAMPLE_SIZE);
    RM_NEW(self->candidates, arena, SAMPLE_SIZE / 2 + ALL_CODES);
    RM_NEW(sample, arena, SAMPLE_SIZE);
    const size_t size = take_sample(stream, sample);
    table->count = 0;
    for (int round = 1; round <= ROUNDS; round++) {
        count_symbols(self, table, rm_bytes(sample, size));
        gather_candidates(self, table, round < ROUNDS);
        choose_symbols(self, table);
    }
    rm_arena_rewind(arena, mark);
    return ROWMILL_OK;
}

/* One of several parts of a stream that are encoded in step, since each lookup must wait for the
 * one before it. */
typedef struct lane {
    const char *in, *end;
    char *out;
} lane;

/* Writes a code at `(*out)[step]`. Only an escape moves *out, which spares a register. */
RM_INLINE void encode_one(const matcher *self, const char **in, char **out, size_t step)
{
    const uint64_t word = rm_load64(*in);
    const unsigned found = match(self, word);

    (*out)[step] = (char)found;
    if (RM_UNLIKELY((uint8_t)found == RM_ESCAPE_CODE))
        (++*out)[step] = **in;
    *in += found >> 8;
}

enum { LANES = 6 };

static void encode_lanes(const matcher *self, lane lanes[LANES])
{
    const char *in[LANES];
    char *out[LANES];

    for (int l = 0; l < LANES; l++) {
        in[l] = lanes[l].in;
        out[l] = lanes[l].out;
    }
    for (;;) {
        size_t steps = SIZE_MAX;
        for (int l = 0; l < LANES; l++)
            steps = RM_MIN(steps, (size_t)(lanes[l].end - in[l]) / 8);
        if (steps == 0)
            break;
        for (size_t step = 0; step < steps; step++)
            for (int l = 0; l < LANES; l++)
                encode_one(self, &in[l], &out[l], step);
        for (int l = 0; l < LANES; l++)
            out[l] += steps;
    }
    for (int l = 0; l < LANES; l++) {
        for (; in[l] < lanes[l].end; out[l]++)
            encode_one(self, &in[l], &out[l], 0);
        lanes[l].out = out[l];
    }
}

/* A walk over codes that notes where every RM_STREAM_GROUP-th string starts. */
typedef struct group_finder {
    rowmill_bytes codes;
    unsigned enders; /* the codes below this end a string */
    size_t at, strings;
    uint32_t *offsets;
} group_finder;

/* The byte after an escape may look like a code that ends a string, so this cannot just count. */
static void find_groups_up_to(group_finder *self, size_t end)
{
    size_t at = self->at, strings = self->strings;

    for (; at < end; at++) {
        const uint8_t code = (uint8_t)self->codes.data[at];
        /* The last write to a group's slot happens while the group before it is still open. */
        self->offsets[strings / RM_STREAM_GROUP + 1] = (uint32_t)at + 1;
        strings += code < self->enders;
        if (RM_UNLIKELY(code == RM_ESCAPE_CODE))
            at++;
    }
    self->at = at;
    self->strings = strings;
}

#ifdef RM_X86
RM_TARGET_AVX2 static void find_groups_avx2(group_finder *self)
{
    const __m256i last_ender = _mm256_set1_epi8((char)(self->enders - 1)),
                  escape = _mm256_set1_epi8((char)RM_ESCAPE_CODE);

    while (self->at + 32 <= self->codes.size) {
        const __m256i codes = _mm256_loadu_si256((const __m256i *)(self->codes.data + self->at));
        const uint32_t ends = (uint32_t)_mm256_movemask_epi8(
            _mm256_cmpeq_epi8(_mm256_min_epu8(codes, last_ender), codes));
        const unsigned count = (unsigned)__builtin_popcount(ends),
                       needed = RM_STREAM_GROUP - self->strings % RM_STREAM_GROUP;

        if (_mm256_movemask_epi8(_mm256_cmpeq_epi8(codes, escape)) || count > RM_STREAM_GROUP) {
            find_groups_up_to(self, self->at + 32);
            continue;
        }
        self->offsets[self->strings / RM_STREAM_GROUP + 1] =
            (uint32_t)self->at + _tzcnt_u32(_pdep_u32(1U << (needed - 1), ends)) + 1;
        self->strings += count;
        self->at += 32;
    }
}
#endif

static void find_groups(const rm_symbol_table *table, rowmill_bytes codes, uint32_t *offsets,
                        size_t groups)
{
    group_finder self = {.codes = codes, .offsets = offsets};

    while (self.enders < table->count &&
           ends_string(table->words[self.enders], table->lengths[self.enders]))
        self.enders++;
#ifdef RM_X86
    if (rm_cpu() != RM_CPU_PLAIN)
        find_groups_avx2(&self);
#endif
    find_groups_up_to(&self, codes.size);
    offsets[0] = 0;
    offsets[groups] = (uint32_t)codes.size;
}

rowmill_status rm_symbols_encode(const rm_symbol_table *table, const rm_stream *stream,
                                 rm_arena *arena, rowmill_bytes *codes, uint32_t *offsets,
                                 rowmill_error *err)
{
    lane lanes[LANES];
    char *out, *starts[LANES];
    matcher *self;
    size_t size = 0;

    RM_NEW(self, arena, 1);
    RM_NEW(out, arena, 2 * (size_t)stream->starts[stream->groups]);
    matcher_fill(self, table);
    for (size_t l = 0; l < LANES; l++) {
        const size_t from = stream->starts[stream->groups * l / LANES];
        starts[l] = out + 2 * from;
        lanes[l] =
            (lane){stream->text + from,
                   stream->text + stream->starts[stream->groups * (l + 1) / LANES], starts[l]};
    }
    encode_lanes(self, lanes);
    for (size_t l = 0; l < LANES; l++) {
        memmove(out + size, starts[l], (size_t)(lanes[l].out - starts[l]));
        size += (size_t)(lanes[l].out - starts[l]);
    }
    *codes = rm_bytes(out, size);
    find_groups(table, *codes, offsets, stream->groups);
    return ROWMILL_OK;
}

void rm_put_symbols(rm_buffer *out, const rm_symbol_table *table)
{
    rm_put_byte(out, table->count);
    rm_put(out, table->words, table->count * sizeof *table->words);
    for (unsigned code = 0; code < table->count; code++) {
        const unsigned length = table->lengths[code];
        rm_put_byte(out,
                    ends_string(table->words[code], length) ? length - 1 + RM_ENDS_STRING : length);
    }
}

rm_symbols rm_get_symbols(rm_parser *in)
{
    const unsigned count = rm_get_byte(in);
    const rowmill_bytes stored = rm_get_bytes(in, 9 * (size_t)count);

    return rm_symbols_at(stored.data, in->failed ? 0 : count);
}
