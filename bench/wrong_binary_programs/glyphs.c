// SPDX-License-Identifier: Apache-2.0
// glyphs.c - renders a font with stb_truetype, as bitmaps and as distance fields.
#define STB_TRUETYPE_IMPLEMENTATION
#include <stb/stb_truetype.h>
#include <stdio.h>

static unsigned char bytes[4 << 20], atlas[1024 * 1024];

int main(void)
{
    FILE *file = fopen("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf", "rb");
    stbtt_fontinfo font;
    if (!file || !fread(bytes, 1, sizeof bytes, file) || !stbtt_InitFont(&font, bytes, 0))
        return 1;
    for (int size = 12; size < 40; size++) {
        float scale = stbtt_ScaleForPixelHeight(&font, (float)size);
        int width, height;
        for (int c = 33; c < 1500; c++)
            stbtt_FreeBitmap(stbtt_GetCodepointBitmap(&font, 0, scale, c, &width, &height, NULL, NULL), NULL);
        for (int c = 'a'; c <= 'z'; c++)
            stbtt_FreeSDF(stbtt_GetCodepointSDF(&font, scale, c, 3, 128, 32, &width, &height, NULL, NULL), NULL);
        stbtt_pack_context packer;
        stbtt_packedchar packed[200];
        stbtt_PackBegin(&packer, atlas, 1024, 1024, 0, 1, NULL);
        stbtt_PackSetOversampling(&packer, 2, 2);
        stbtt_PackFontRange(&packer, bytes, 0, (float)size, 32, 200, packed);
        stbtt_PackEnd(&packer);
    }
    return 0;
}
