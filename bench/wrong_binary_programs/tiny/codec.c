// SPDX-License-Identifier: Apache-2.0
// codec.c - packs runs of bytes, unpacks them and takes a checksum.
#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 3 << 20 };
typedef unsigned char byte;

__attribute__((noinline)) static byte *make_input(void)
{
    byte *data = malloc(SIZE);
    for (long i = 0; i < SIZE; i++)
        data[i] = (byte)(i / (1 + i % 4099 / 512) % 251);
    return data;
}

__attribute__((noinline)) static byte *pack(const byte *data)
{
    byte *packed = calloc(SIZE, 2), *out = packed;
    for (int i = 0; i < SIZE; out += 2)
        for (out[1] = data[i]; i < SIZE && data[i] == out[1] && out[0] < 255; i++)
            out[0]++;
    return packed;
}

__attribute__((noinline)) static byte *unpack(const byte *packed)
{
    byte *data = malloc(SIZE);
    for (int i = 0; i < SIZE; packed += 2)
        for (int n = 0; n < packed[0]; n++)
            data[i++] = packed[1];
    return data;
}

__attribute__((noinline)) static unsigned checksum(const byte *data)
{
    unsigned crc = ~0U;
    for (int i = 0; i < SIZE; i++) {
        crc ^= data[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return crc;
}

int main(void)
{
    return printf("%x\n", checksum(unpack(pack(make_input())))) < 0;
}
