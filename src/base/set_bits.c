#include "base/set_bits.h"

#define BIT(byte, place) (((uint64_t)(byte) >> (place)) & 1)
#define BEFORE(byte, place, later) ((later) << 8 * BIT(byte, place) | (place)*BIT(byte, place))
#define FOUR_BEFORE(byte, place, later) \
    BEFORE(byte, place,                 \
           BEFORE(byte, (place) + 1, BEFORE(byte, (place) + 2, BEFORE(byte, (place) + 3, later))))
#define ROW_1(byte) FOUR_BEFORE(byte, 0, FOUR_BEFORE(byte, 4, 0ULL))
#define ROW_4(byte) ROW_1(byte), ROW_1((byte) + 1), ROW_1((byte) + 2), ROW_1((byte) + 3)
#define ROW_16(byte) ROW_4(byte), ROW_4((byte) + 4), ROW_4((byte) + 8), ROW_4((byte) + 12)
#define ROW_64(byte) ROW_16(byte), ROW_16((byte) + 16), ROW_16((byte) + 32), ROW_16((byte) + 48)

const uint64_t rm_set_bits[256] = {ROW_64(0), ROW_64(64), ROW_64(128), ROW_64(192)};
