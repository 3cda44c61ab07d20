// Lets any processor with AVX2 run the kernels' form for AVX-VNNI, which Bochs 2.7 lacks, by standing in for its one instruction.
#include <immintrin.h>

inline __m256i add_byte_products(__m256i sums, __m256i unsigned_bytes, __m256i signed_bytes) {
    __v8si result = __v8si(sums);
    for (int i = 0; i < 32; i++) result[i / 4] += __v32qu(unsigned_bytes)[i] * __v32qs(signed_bytes)[i];
    return __m256i(result);
}

#define __AVXVNNI__
#undef _mm256_dpbusd_avx_epi32
#define _mm256_dpbusd_avx_epi32 add_byte_products
