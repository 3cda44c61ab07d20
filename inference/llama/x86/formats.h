// Reads ggml's quantized blocks from panels. A panel is `lanes` rows whose blocks
// are interleaved word by word, so that a vector holds the same word of each row
// and no sum ever crosses lanes. It takes the very bytes that its rows took.
#pragma once

#include "ggml.h"
#include "simd.h"

namespace tokgauge {

// stride is how many weights of a row are unpacked at a time.
constexpr int stride = 32;

// Unpacked is one stride of every row. A weight is its byte less the format's
// zero, times scale. A format without a zero has an offset to take from that.
// Scale and offset change halfway where the format has two groups.
struct Unpacked {
    Words weights[stride / 4];
    Floats scale[2], offset[2];
};

// Block is one block of every row of a panel: its words, then its lone scale.
struct Block {
    const char *data;

    Words word(int index) const { return load<Words>(data + index * sizeof(Words)); }
    Floats scale_after(int words) const { return from_f16(load<Halves>(data + words * sizeof(Words))); }
    Ints byte_after(int words) const { return load_bytes(data + words * sizeof(Words)); }
};

constexpr uint32_t nibbles = 0x0f0f0f0f;

// A factor times one of each word's bytes, which is signed.
inline Floats times_byte(Floats factor, Words bytes, int byte) { return factor * 0x1p-24f * to_floats(byte_on_top(bytes, byte)); }

// Moves the bits at one place to another, with a single shift.
inline Words moved(Words bits, int from, int to) { return from > to ? bits >> (from - to) : bits << (to - from); }

// Where a format's block has a scale that is not part of a word.
enum class Lone { none, first, last };

template <int weight_bits, int zero_byte, int block_bytes, int block_strides, Lone lone_scale, int stride_groups = 1> struct Format {
    static constexpr int bits = weight_bits, zero = zero_byte, bytes = block_bytes, strides = block_strides, groups = stride_groups;
    static constexpr int high_factor = 0;
    static constexpr Lone lone = lone_scale;

    // These make what add_dot multiplies of an unpacked word.
    static Words weight(Words unpacked) { return unpacked; }
    static Words high_nibble(Words unpacked) { return unpacked; }
};

// A format whose weights take whole bytes. Without VNNI each is a high nibble times a factor, and a rest of that many bits.
template <int factor, int rest_bits, int block_bytes, int block_strides, Lone lone_scale>
struct ByteFormat : Format<has_vnni ? 8 : rest_bits, 128, block_bytes, block_strides, lone_scale> {
    static constexpr int high_factor = has_vnni ? 0 : factor;
};

// Four words whose low nibbles are the first half of a stride, and whose high ones are the second.
inline Unpacked split_nibbles(Block block, int first_word, Floats scale) {
    Unpacked u{{}, {scale}};
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        u.weights[i] = block.word(first_word + i) & nibbles;
        u.weights[i + 4] = block.word(first_word + i) >> 4 & nibbles;
    }
    return u;
}

struct Q4_0 : Format<4, 8, 18, 1, Lone::first> {
    static Unpacked unpack(Block block, int) { return split_nibbles(block, 0, block.scale_after(4)); }
};

// fifths has a fifth bit for each weight, in order.
inline Unpacked with_fifth_bits(Unpacked u, Words fifths) {
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++) {
        Words fifth = Words(SIMD(madd_epi16)(Bits(fifths >> 4 * i & 15), SIMD(set1_epi32)(0x0810))); // gives each of four its own byte
        u.weights[i] |= (fifth | fifth << 14) & 0x10101010;
    }
    return u;
}

struct Q5_0 : Format<5, 16, 22, 1, Lone::first> {
    static Unpacked unpack(Block block, int) { return with_fifth_bits(split_nibbles(block, 1, block.scale_after(5)), block.word(0)); }
};

// Q4_1 and Q5_1 start with an f16 scale and an f16 least weight.
inline Unpacked above_least(Block block, int first_word) {
    Unpacked u = split_nibbles(block, first_word, from_f16(low_halves(block.word(0))));
    u.offset[0] = -from_f16(low_halves(block.word(0) >> 16));
    return u;
}

struct Q4_1 : Format<4, 0, 20, 1, Lone::none> {
    static Unpacked unpack(Block block, int) { return above_least(block, 1); }
};

struct Q5_1 : Format<5, 0, 24, 1, Lone::none> {
    static Unpacked unpack(Block block, int) { return with_fifth_bits(above_least(block, 2), block.word(1)); }
};

struct Q8_0 : ByteFormat<16, 4, 34, 1, Lone::first> {
    static Unpacked unpack(Block block, int) {
        Unpacked u{{}, {block.scale_after(8)}};
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) u.weights[i] = block.word(i) ^ 0x80808080;
        return u;
    }

    static Words weight(Words bytes) { return has_vnni ? bytes : bytes & nibbles; }
    static Words high_nibble(Words bytes) { return bytes >> 4 & nibbles; }
};

// In the next three formats a nibble picks one of 16 levels.
using Levels = int8_t[16];
constexpr Levels iq4_levels = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
constexpr Levels doubled_fp4_levels = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

// Gives each level as the format F multiplies it.
template <class F> inline Words levels_of(const Levels &levels, Words picks) {
    static constexpr Levels numbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    Bytes table = repeat_16_bytes(levels) + uint8_t{F::zero} - repeat_16_bytes(numbers) * uint8_t{F::high_factor};
    return Words(SIMD(shuffle_epi8)(Bits(table), Bits(picks)));
}

// With a high_factor the nibbles are needed too, so they are left for the format's weight to look up.
template <class F> inline Unpacked with_levels(Unpacked u, const Levels &levels) {
    if (F::high_factor) return u;
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++) u.weights[i] = levels_of<F>(levels, u.weights[i]);
    return u;
}

// IQ4's levels rise by about 15, so a nibble serves as its own level's high one, and only the rest is looked up.
template <int block_bytes, int block_strides, Lone lone_scale> struct IQ4 : ByteFormat<15, 5, block_bytes, block_strides, lone_scale> {
    static Words weight(Words word) { return has_vnni ? word : levels_of<IQ4>(iq4_levels, word); }
};

struct IQ4_NL : IQ4<18, 1, Lone::first> {
    static Unpacked unpack(Block block, int) { return with_levels<IQ4>(split_nibbles(block, 0, block.scale_after(4)), iq4_levels); }
};

// It starts with an f16 factor, then the high 2 bits and the low 4 of a multiple for every stride.
struct IQ4_XS : IQ4<136, 8, Lone::none> {
    static Unpacked unpack(Block block, int part) {
        Ints multiple = Ints((block.word(1) >> 4 * part & 15) | (block.word(0) >> (12 + 2 * part) & 48)) - 32;
        Floats scale = from_f16(low_halves(block.word(0))) * to_floats(multiple);
        return with_levels<IQ4>(split_nibbles(block, 2 + 4 * part, scale), iq4_levels);
    }
};

struct MXFP4 : Format<5, 12, 17, 1, Lone::first> {
    static Unpacked unpack(Block block, int) {
        // The scale is an exponent alone, and one less halves the levels again. The two below 1e-38 count as 0.
        Ints exponent = Ints(SIMD(subs_epu8)(Bits(block.byte_after(4) & 255), SIMD(set1_epi32)(1)));
        return with_levels<Format>(split_nibbles(block, 0, Floats(exponent << 23)), doubled_fp4_levels);
    }
};

// Each group has a byte with a 4-bit multiple of the two f16 factors that end the block.
struct Q2_K : Format<4, 0, 84, 8, Lone::none, 2> {
    static Unpacked unpack(Block block, int part) {
        const uint32_t times = part % 2 ? 4 : 1; // the upper two bits of a nibble stay there, which saves a shift
        Unpacked u;
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) u.weights[i] = block.word(4 + part / 4 * 8 + i) >> part % 4 / 2 * 4 & 0x03030303 * times;
#pragma GCC unroll 2
        for (int group = 0; group < 2; group++) {
            u.scale[group] = times_byte(from_f16(low_halves(block.word(20))) / float(times), block.word(part / 2) & nibbles, part % 2 * 2 + group);
            u.offset[group] = times_byte(from_f16(low_halves(block.word(20) >> 16)), block.word(part / 2) >> 4 & nibbles, part % 2 * 2 + group);
        }
        return u;
    }
};

// Eight words of third bits and 16 of low ones, then the low 4 bits and the high 2 of a multiple for every group.
struct Q3_K : Format<3, 4, 110, 8, Lone::last, 2> {
    static Unpacked unpack(Block block, int part) {
        Unpacked u;
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) {
            Words low = block.word(8 + part / 4 * 8 + i) >> part % 4 * 2, third = moved(block.word(i), part, 2);
            u.weights[i] = (low & 0x03030303) | (third & 0x04040404);
        }
        Words multiples = (block.word(24 + part / 2 % 2) >> part / 4 * 4 & nibbles) | (block.word(26) >> part / 2 * 2 & 0x03030303) << 4;
#pragma GCC unroll 2
        for (int group = 0; group < 2; group++) u.scale[group] = times_byte(block.scale_after(27), Words(Bytes(multiples) - 32), part % 2 * 2 + group);
        return u;
    }
};

// Q4_K and Q5_K start with two f16 factors, and a 6-bit multiple of each for every stride.
inline Unpacked k_scales(Block block, int part) {
    auto multiples = [=](Words own, Words shared) { return part < 4 ? own & 0x3f3f3f3f : (shared & nibbles) | (own >> 2 & 0x30303030); };
    return {{},
            {times_byte(from_f16(low_halves(block.word(0))), multiples(block.word(1), block.word(3)), part % 4)},
            {times_byte(from_f16(low_halves(block.word(0) >> 16)), multiples(block.word(2), block.word(3) >> 4), part % 4)}};
}

struct Q4_K : Format<4, 0, 144, 8, Lone::none> {
    static Unpacked unpack(Block block, int part) {
        Unpacked u = k_scales(block, part);
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) u.weights[i] = block.word(4 + part / 2 * 8 + i) >> part % 2 * 4 & nibbles;
        return u;
    }
};

struct Q5_K : Format<5, 0, 176, 8, Lone::none> {
    static Unpacked unpack(Block block, int part) {
        Unpacked u = k_scales(block, part);
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) {
            u.weights[i] = (block.word(12 + part / 2 * 8 + i) >> part % 2 * 4 & nibbles) | (moved(block.word(4 + i), part, 4) & 0x10101010);
        }
        return u;
    }
};

struct Q6_K : Format<6, 32, 210, 8, Lone::last, 2> {
    static Unpacked unpack(Block block, int part) {
        Unpacked u;
        int half = part / 4, quarter = part % 4;
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) {
            Words low = block.word(16 * half + quarter % 2 * 8 + i) >> quarter / 2 * 4, high = moved(block.word(32 + 8 * half + i), 2 * quarter, 4);
            u.weights[i] = (low & nibbles) | (high & 0x30303030);
        }
#pragma GCC unroll 2
        for (int group = 0; group < 2; group++) u.scale[group] = times_byte(block.scale_after(52), block.word(48 + part / 2), part % 2 * 2 + group);
        return u;
    }
};

// Calls use with the type's format, and reports whether it has one.
template <class Use> inline bool with_format(ggml_type type, Use use) {
    switch (type) {
    case GGML_TYPE_Q4_0: return use(Q4_0{}), true;
    case GGML_TYPE_Q4_1: return use(Q4_1{}), true;
    case GGML_TYPE_Q5_0: return use(Q5_0{}), true;
    case GGML_TYPE_Q5_1: return use(Q5_1{}), true;
    case GGML_TYPE_Q8_0: return use(Q8_0{}), true;
    case GGML_TYPE_IQ4_NL: return use(IQ4_NL{}), true;
    case GGML_TYPE_IQ4_XS: return use(IQ4_XS{}), true;
    case GGML_TYPE_MXFP4: return use(MXFP4{}), true;
    case GGML_TYPE_Q2_K: return use(Q2_K{}), true;
    case GGML_TYPE_Q3_K: return use(Q3_K{}), true;
    case GGML_TYPE_Q4_K: return use(Q4_K{}), true;
    case GGML_TYPE_Q5_K: return use(Q5_K{}), true;
    case GGML_TYPE_Q6_K: return use(Q6_K{}), true;
    default: return false;
    }
}

} // namespace tokgauge
