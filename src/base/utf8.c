// SPDX-License-Identifier: Apache-2.0
// utf8.c - checks and counts the characters of UTF-8.
#include "base/utf8.h"

size_t tp_utf8_size(tp_str text)
{
    const uint8_t *bytes = (const uint8_t *)text.data;
    if (!text.size || bytes[0] < 0x80)
        return text.size > 0;
    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || size > text.size)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    return code >= smallest[size] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? size : 0;
}

size_t tp_utf8_count(tp_str text)
{
    size_t count = 0;
    for (; text.size; count++) {
        size_t size = tp_utf8_size(text);
        text = tp_str_skip(text, size ? size : 1);
    }
    return count;
}
