/* A table of orders. Each client program is linked with one implementation. */
#ifndef BENCH_STORE_H
#define BENCH_STORE_H

#include "common.h"

#include <stdint.h>
#include <string.h>

enum { COUNTRY, DEVICE, EMAIL, SHOP, TEXT_COUNT };
enum { TEXT_CAPACITY = 40 };

typedef struct text {
    uint8_t size;
    char data[TEXT_CAPACITY];
} text;

typedef struct order {
    text id, texts[TEXT_COUNT];
    double amount;
    int64_t qty;
} order;

static inline void text_set(text *to, const void *data, size_t size)
{
    if (size > TEXT_CAPACITY)
        fail("a text", "is too long");
    to->size = (uint8_t)size;
    memcpy(to->data, data, size);
}

void store_open(const char *folder, unsigned threads);
/* Fills in the rest of the order that has this id. */
void store_get(order *row);
/* One commit, durable on return. */
void store_put(const order *rows, size_t count);
/* Brings the files into their best state for reading. */
void store_settle(void);
void store_close(void);

#endif
