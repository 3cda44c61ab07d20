// Reads ggml's quantized blocks from panels. A panel is `lanes` rows whose blocks
// are interleaved word by word, so that a vector holds the same word of each row
// and no sum ever crosses lanes. It takes the very bytes that its rows took.
#pragma once

#include "ggml.h"
#include "simd.h"

namespace tokgauge {

// stride is how many weights of a row are unpacked at a time.
constexpr int stride = 32;

// Unpacked is one stride of every row. A weight is its byte times scale, less
// offset. Those two change halfway where the format has two groups.
struct Unpacked {
    Words weights[stride / 4];
    Floats scale[2], offset[2];
};

// Block is one block of every row of a panel: its words, then its lone f16 scale.
struct Block {
    const uint8_t *data;

    Words word(int index) const { return load<Words>(data + index * sizeof(Words)); }
    Floats scale_after(int words) const { return from_f16(load<Halves>(data + words * sizeof(Words))); }
};

constexpr uint32_t nibbles = 0x0f0f0f0f;

// Where a format's block has an f16 scale that is not part of a word.
enum class Lone { none, first, last };

template <int weight_bits, int block_bytes, int block_strides, Lone lone_scale, int stride_groups = 1> struct Format {
    static constexpr int bits = weight_bits, bytes = block_bytes, strides = block_strides, groups = stride_groups;
    static constexpr Lone lone = lone_scale;
};

inline Unpacked centred(Floats scale, float zero) { return {{}, {scale}, {scale * zero}}; }

struct Q4_0 : Format<4, 18, 1, Lone::first> {
    static Unpacked unpack(Block block, int) {
        Unpacked u = centred(block.scale_after(4), 8);
        for (int i = 0; i < 4; i++) u.weights[i] = block.word(i) & nibbles, u.weights[i + 4] = block.word(i) >> 4 & nibbles;
        return u;
    }
};

struct Q5_0 : Format<5, 22, 1, Lone::first> {
    static Unpacked unpack(Block block, int) {
        Unpacked u = centred(block.scale_after(5), 16);
        for (int i = 0; i < 8; i++) {
            // The first word has a fifth bit for each weight, in order. The multiplication gives each of four its own byte.
            Words fifth = Words(SIMD(madd_epi16)(Bits(block.word(0) >> 4 * i & 15), SIMD(set1_epi32)(0x0810)));
            u.weights[i] = (block.word(1 + i % 4) >> i / 4 * 4 & nibbles) | ((fifth | fifth << 14) & 0x10101010);
        }
        return u;
    }
};

struct Q8_0 : Format<8, 34, 1, Lone::first> {
    static Unpacked unpack(Block block, int) {
        Unpacked u = centred(block.scale_after(8), 128);
        for (int i = 0; i < 8; i++) u.weights[i] = block.word(i) ^ 0x80808080;
        return u;
    }
};

// Q4_K and Q5_K start with two f16 factors, and a 6-bit multiple of each for every stride.
inline Unpacked k_scales(Block block, int part) {
    int shift = part % 4 * 8;
    Words scale = block.word(1) >> shift, offset = block.word(2) >> shift, extra = block.word(3) >> shift;
    if (part >= 4) scale = (extra & 15) | (scale >> 2 & 48), offset = (extra >> 4 & 15) | (offset >> 2 & 48);
    return {{},
            {from_f16(low_halves(block.word(0))) * to_floats(Ints(scale & 63))},
            {from_f16(low_halves(block.word(0) >> 16)) * to_floats(Ints(offset & 63))}};
}

struct Q4_K : Format<4, 144, 8, Lone::none> {
    static Unpacked unpack(Block block, int part) {
        Unpacked u = k_scales(block, part);
        for (int i = 0; i < 8; i++) u.weights[i] = block.word(4 + part / 2 * 8 + i) >> part % 2 * 4 & nibbles;
        return u;
    }
};

struct Q5_K : Format<5, 176, 8, Lone::none> {
    static Unpacked unpack(Block block, int part) {
        Unpacked u = k_scales(block, part);
        for (int i = 0; i < 8; i++) {
            u.weights[i] = (block.word(12 + part / 2 * 8 + i) >> part % 2 * 4 & nibbles) | (block.word(4 + i) >> part & 0x01010101) << 4;
        }
        return u;
    }
};

struct Q6_K : Format<6, 210, 8, Lone::last, 2> {
    static Unpacked unpack(Block block, int part) {
        Unpacked u;
        int half = part / 4, quarter = part % 4;
        for (int i = 0; i < 8; i++) {
            Words low = block.word(16 * half + quarter % 2 * 8 + i) >> quarter / 2 * 4, high = block.word(32 + 8 * half + i) >> 2 * quarter;
            u.weights[i] = (low & nibbles) | (high << 4 & 0x30303030);
        }
        for (int group = 0; group < 2; group++) {
            Ints multiple = Ints(block.word(48 + part / 2) << (24 - part % 2 * 16 - 8 * group)) >> 24;
            u.scale[group] = block.scale_after(52) * to_floats(multiple);
            u.offset[group] = u.scale[group] * 32;
        }
        return u;
    }
};

// Calls use with the type's format, and reports whether it has one.
template <class Use> inline bool with_format(ggml_type type, Use use) {
    switch (type) {
    case GGML_TYPE_Q4_0: return use(Q4_0{}), true;
    case GGML_TYPE_Q5_0: return use(Q5_0{}), true;
    case GGML_TYPE_Q8_0: return use(Q8_0{}), true;
    case GGML_TYPE_Q4_K: return use(Q4_K{}), true;
    case GGML_TYPE_Q5_K: return use(Q5_K{}), true;
    case GGML_TYPE_Q6_K: return use(Q6_K{}), true;
    default: return false;
    }
}

} // namespace tokgauge
