// Vectors of the width that this variant is compiled for: AVX-512 or AVX2.
#pragma once

#include <immintrin.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <type_traits>

namespace tokgauge {

#ifdef __AVX512BW__
constexpr int lanes = 16;
using Bits = __m512i;
#define SIMD(name) _mm512_##name
#else
constexpr int lanes = 8;
using Bits = __m256i;
#define SIMD(name) _mm256_##name
#endif

using Floats = float __attribute__((vector_size(4 * lanes)));
using Ints = int32_t __attribute__((vector_size(4 * lanes)));
using Words = uint32_t __attribute__((vector_size(4 * lanes)));
using Shorts = int16_t __attribute__((vector_size(4 * lanes)));
using Bytes = uint8_t __attribute__((vector_size(4 * lanes)));
using Halves = uint16_t __attribute__((vector_size(2 * lanes)));

template <class T> inline T load(const void *from) {
    T value;
    memcpy(&value, from, sizeof value);
    return value;
}

template <class T> inline void store(void *to, T value) { memcpy(to, &value, sizeof value); }

inline Floats broadcast(float value) { return SIMD(set1_ps)(value); }
inline Floats larger(Floats a, Floats b) { return SIMD(max_ps)(a, b); }
inline Floats smaller(Floats a, Floats b) { return SIMD(min_ps)(a, b); }
// a × b + c, rounded once, so that every kernel that sums in one order gives the same bits.
inline Floats fused(Floats a, Floats b, Floats c) { return SIMD(fmadd_ps)(a, b, c); }
inline Floats to_floats(Ints value) { return __builtin_convertvector(value, Floats); }
inline Ints rounded(Floats value) { return Ints(SIMD(cvtps_epi32)(value)); }

#ifdef __AVX512BW__
inline Floats from_f16(Halves value) { return _mm512_cvtph_ps(__m256i(value)); }
inline Floats from_bf16(Halves value) { return Floats(Words(_mm512_cvtepu16_epi32(__m256i(value))) << 16); }
inline Halves low_halves(Words value) { return Halves(_mm512_cvtepi32_epi16(Bits(value))); }
inline void store_low_bytes(void *to, Ints value) { store(to, _mm512_cvtepi32_epi8(Bits(value))); }
inline Ints load_bytes(const void *from) { return Ints(_mm512_cvtepi8_epi32(load<__m128i>(from))); }
inline Bytes repeat_16_bytes(const void *from) { return Bytes(_mm512_broadcast_i32x4(load<__m128i>(from))); }
inline float total(Floats value) { return _mm512_reduce_add_ps(value); }
inline float largest(Floats value) { return _mm512_reduce_max_ps(value); }
#else
inline __m128i narrowed(Bits value) { return _mm_packs_epi32(_mm256_castsi256_si128(value), _mm256_extracti128_si256(value, 1)); }
inline Floats from_f16(Halves value) { return _mm256_cvtph_ps(__m128i(value)); }
inline Floats from_bf16(Halves value) { return Floats(Words(_mm256_cvtepu16_epi32(__m128i(value))) << 16); }
inline Halves low_halves(Words value) { return Halves(narrowed(Bits(Ints(value << 16) >> 16))); }
inline void store_low_bytes(void *to, Ints value) { store(to, _mm_cvtsi128_si64(_mm_packs_epi16(narrowed(Bits(value)), __m128i{}))); }
inline Ints load_bytes(const void *from) { return Ints(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(load<int64_t>(from)))); }
inline Bytes repeat_16_bytes(const void *from) { return Bytes(_mm256_broadcastsi128_si256(load<__m128i>(from))); }

inline float total(Floats value) {
    __m128 four = _mm256_castps256_ps128(value) + _mm256_extractf128_ps(value, 1);
    four += _mm_movehl_ps(four, four);
    return four[0] + four[1];
}

inline float largest(Floats value) {
    __m128 four = _mm_max_ps(_mm256_castps256_ps128(value), _mm256_extractf128_ps(value, 1));
    four = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return four[0] > four[1] ? four[0] : four[1];
}
#endif

// Transposes each 4 by 4 square of words in four rows by itself.
inline void transpose_fours(Words *rows) {
    Bits a = SIMD(unpacklo_epi32)(Bits(rows[0]), Bits(rows[1])), b = SIMD(unpacklo_epi32)(Bits(rows[2]), Bits(rows[3]));
    Bits c = SIMD(unpackhi_epi32)(Bits(rows[0]), Bits(rows[1])), d = SIMD(unpackhi_epi32)(Bits(rows[2]), Bits(rows[3]));
    rows[0] = Words(SIMD(unpacklo_epi64)(a, b)), rows[1] = Words(SIMD(unpackhi_epi64)(a, b));
    rows[2] = Words(SIMD(unpacklo_epi64)(c, d)), rows[3] = Words(SIMD(unpackhi_epi64)(c, d));
}

// Reads four words at each of `lanes` places, as a vector for each word. place gives a lane's address.
template <class Place> inline void word_columns(Place place, Words (&columns)[4]) {
    auto four = [=](int lane) { return load<__m128i>(place(lane)); };
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) { // joining them as they load takes no shuffle
#ifdef __AVX512BW__
        columns[i] = Words(_mm512_inserti32x4(_mm512_inserti32x4(_mm512_inserti32x4(_mm512_castsi128_si512(four(i)), four(i + 4), 1), four(i + 8), 2), four(i + 12), 3));
#else
        columns[i] = Words(_mm256_set_m128i(four(i + 4), four(i)));
#endif
    }
    transpose_fours(columns);
}

// One of each word's bytes, as a signed number, times 2 to the 24.
inline Ints byte_on_top(Words words, int byte) {
    static constexpr uint32_t first_bytes[4] = {0x00808080, 0x04808080, 0x08808080, 0x0c808080};
    if (byte == 0) return Ints(words << 24);
    if (byte == 3) return Ints(words & 0xff000000);
    return Ints(SIMD(shuffle_epi8)(Bits(words), Bits(Words(repeat_16_bytes(first_bytes)) + (byte << 24))));
}

// Turns the rows of a square of words into its columns.
inline void transpose(Words (&rows)[lanes]) {
#ifdef __AVX512BW__
    auto quarters = [](Words a, Words b, bool odd) {
        return Words(odd ? _mm512_shuffle_i32x4(Bits(a), Bits(b), 0xdd) : _mm512_shuffle_i32x4(Bits(a), Bits(b), 0x88));
    };
#else
    auto quarters = [](Words a, Words b, bool odd) {
        return Words(odd ? _mm256_permute2x128_si256(Bits(a), Bits(b), 0x31) : _mm256_permute2x128_si256(Bits(a), Bits(b), 0x20));
    };
#endif
#pragma GCC unroll 4
    for (int i = 0; i < lanes; i += 4) transpose_fours(rows + i);
#pragma GCC unroll 2
    for (int step = 4; step < lanes; step *= 2) { // then the squares among themselves
#pragma GCC unroll 16
        for (int i = 0; i < lanes; i++) {
            if (i & step) continue;
            Words a = rows[i], b = rows[i + step];
            rows[i] = quarters(a, b, false), rows[i + step] = quarters(a, b, true);
        }
    }
}

// e to the power of x, for x of 0 or less, within 2e-7 of it. It is 0 below -87.
inline Floats exponential(Floats x) {
    Floats clamped = larger(broadcast(-87), x);
    Ints twos = rounded(clamped * 1.44269504f);
    Floats rest = clamped - to_floats(twos) * 0.693145752f - to_floats(twos) * 1.42860682e-6f; // ln 2, in two parts
    Floats series = broadcast(1.f / 720);
    for (float term : {1.f / 120, 1.f / 24, 1.f / 6, 1.f / 2, 1.f, 1.f}) series = series * rest + term;
    return x < -87 ? Floats{} : series * Floats((twos + 127) << 23);
}

inline Floats hyperbolic_tangent(Floats x) {
    Floats size = larger(x, -x), falling = exponential(-2 * size), far = (1 - falling) / (1 + falling), square = x * x;
    Floats near = x * (1 + square * (-1.f / 3 + square * (2.f / 15 - square * (17.f / 315)))); // where the difference would lose digits
    return size < 0.15f ? near : x < 0 ? -far : far;
}

#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
constexpr bool has_vnni = true;
#else
constexpr bool has_vnni = false;
#endif

// Adds to sum each lane's `count` words of unsigned weights, none above 2^bits - 1, times that many words of signed
// inputs that all lanes share. Without VNNI whole bytes would overflow, so each comes
// as a small weight and a high nibble that counts high_factor times. That is 0 for weights that have none.
// weight and high_nibble give a word by its number, so that it takes a register only when it is due.
template <int bits, int high_factor, int count, class Weight, class HighNibble>
inline Ints add_dot(Ints sum, Weight weight, [[maybe_unused]] HighNibble high_nibble, const int8_t *inputs) {
    auto input = [=](int i) { return SIMD(set1_epi32)(load<int32_t>(inputs + 4 * i)); };
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
#pragma GCC unroll 8
    for (int i = 0; i < count; i++) {
#ifdef __AVX512VNNI__
        sum = Ints(_mm512_dpbusd_epi32(Bits(sum), Bits(weight(i)), input(i)));
#else
        sum = Ints(_mm256_dpbusd_avx_epi32(Bits(sum), Bits(weight(i)), input(i)));
#endif
    }
#else
    // Sums stay in 16 bits for as long as they fit.
    constexpr int run = std::min(128 >> bits, count);
    Shorts high{};
#pragma GCC unroll 4
    for (int first = 0; first < count; first += run) {
        Shorts low{};
#pragma GCC unroll 8
        for (int i = first; i < first + run; i++) {
            low += Shorts(SIMD(maddubs_epi16)(Bits(weight(i)), input(i)));
            if (high_factor) high += Shorts(SIMD(maddubs_epi16)(Bits(high_nibble(i)), input(i)));
        }
        sum += Ints(SIMD(madd_epi16)(Bits(low), SIMD(set1_epi16)(1)));
    }
    if (high_factor) sum += Ints(SIMD(madd_epi16)(Bits(high), SIMD(set1_epi16)(high_factor)));
#endif
    return sum;
}

// Asks for memory that a stream will reach soon. The processor's own prefetcher
// runs too short a way ahead to keep one core fed.
inline void fetch_ahead(const void *position, int bytes) {
    constexpr int distance = 4096, line = 64;
#pragma GCC unroll 16
    for (int i = 0; i < bytes; i += line) __builtin_prefetch(static_cast<const char *>(position) + distance + i, 0, 2);
}

// Does the same for a stream that is all that a thread waits for, while it reads the bytes from `first` to `end` of a block.
// The next four pages are asked for side by side, which one core of an Ice Lake reads a quarter faster than one after another.
inline void fetch_pages_ahead(const void *block, int first, int end) {
    constexpr int pages = 4, page = 4096, step = pages * 64;
    constexpr uintptr_t window = pages * page;
#pragma GCC unroll 4
    for (int at = (first + step - 1) / step * step; at < end; at += step) {
        const uintptr_t position = reinterpret_cast<uintptr_t>(block) + at;
        const uintptr_t ahead = (position & -window) + window + position % window / pages;
#pragma GCC unroll 4
        for (int i = 0; i < pages; i++) __builtin_prefetch(reinterpret_cast<const char *>(ahead) + i * page, 0, 2);
    }
}

// Does the same line after line, into the nearest cache, which a Zen 3 reads about 5% faster than pages side by side.
inline void fetch_lines_ahead(const void *block, int first, int end) {
    constexpr int distance = 2048, line = 64;
#pragma GCC unroll 16
    for (int at = (first + line - 1) / line * line; at < end; at += line) __builtin_prefetch(static_cast<const char *>(block) + distance + at, 0, 3);
}

// Keeps the compiler from gathering a block's fetches at its start, where such a burst holds up the loads.
inline void finish_here(Floats &value) { asm volatile("" : "+v"(value)); }

// Asks for a line that will be written soon, which the processor must read first.
inline void fetch_to_write(const void *position) { __builtin_prefetch(position, 1, 2); }

// Calls use with count, from 1 to most, as a constant.
template <int most, class Use> inline void with_constant(int count, Use use) {
    if constexpr (most > 1) {
        if (count < most) return with_constant<most - 1>(count, use);
    }
    use(std::integral_constant<int, most>{});
}

} // namespace tokgauge
