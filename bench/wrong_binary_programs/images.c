// SPDX-License-Identifier: Apache-2.0
// images.c - takes a picture through stb's PNG and JPEG codecs.
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

enum { SIDE = 512, CHANNELS = 3 };

static unsigned char pixels[SIDE * SIDE * CHANNELS], file[2 * sizeof pixels];
static int file_size;

static void append(void *unused, void *bytes, int size)
{
    (void)unused;
    memcpy(file + file_size, bytes, (size_t)size);
    file_size += size;
}

static void decode(void)
{
    int width, height, channels;
    stbi_image_free(stbi_load_from_memory(file, file_size, &width, &height, &channels, 4));
    file_size = 0;
}

int main(void)
{
    for (unsigned round = 0; round < 8; round++) {
        for (unsigned i = 0; i < sizeof pixels; i++)
            pixels[i] = (unsigned char)(i / CHANNELS % SIDE * (i / CHANNELS / SIDE + round) / 97 + i % CHANNELS * 40);
        stbi_write_png_to_func(append, NULL, SIDE, SIDE, CHANNELS, pixels, 0);
        decode();
        stbi_write_jpg_to_func(append, NULL, SIDE, SIDE, CHANNELS, pixels, 90);
        decode();
    }
    return 0;
}
