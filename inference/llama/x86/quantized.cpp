// Multiplies quantized weights, in panels, by inputs that are rounded to 8 bits
// as ggml rounds them. An input's result does not depend on the rest of its batch.
#include "formats.h"
#include "product.h"

namespace tokgauge {
namespace {

// Rounded is one stride of an input: values times scale.
struct Rounded {
    int8_t values[stride];
    float scale;
    // The sums of its scaled values, to multiply the weights' offsets by.
    float sum, half_sums[2];
};

void round_row(const float *row, int64_t strides, Rounded *rounded_row) {
    constexpr int vectors = stride / lanes;
    for (Rounded *to = rounded_row; to < rounded_row + strides; to++, row += stride) {
        Floats values[vectors], magnitude{}, sums[2]{};
        for (int i = 0; i < vectors; i++) {
            values[i] = load<Floats>(row + i * lanes);
            magnitude = larger(magnitude, larger(values[i], -values[i]));
        }
        float scale = largest(magnitude) / 127, inverse = scale > 1e-37f ? 1 / scale : 0;
        for (int i = 0; i < vectors; i++) {
            Ints whole = rounded(values[i] * inverse);
            store_low_bytes(to->values + i * lanes, whole);
            sums[2 * i / vectors] += to_floats(whole);
        }
        to->scale = scale;
        to->half_sums[0] = scale * total(sums[0]), to->half_sums[1] = scale * total(sums[1]);
        to->sum = to->half_sums[0] + to->half_sums[1];
    }
}

template <class F> inline Floats add_product(Floats sum, const Unpacked &u, const Rounded &input) {
    constexpr int words = stride / 4 / F::groups;
    Floats scaled = to_floats(dot<F::bits, words>(u.weights, input.values)) * u.scale[0];
    if (F::groups == 1) return sum + (scaled * input.scale - u.offset[0] * input.sum);
    scaled += to_floats(dot<F::bits, words>(u.weights + words, input.values + 4 * words)) * u.scale[1];
    return sum + (scaled * input.scale - u.offset[0] * input.half_sums[0] - u.offset[1] * input.half_sums[1]);
}

template <class F> __attribute__((noinline, flatten)) void multiply_panel(const char *panel, int64_t strides, const Rounded *const *inputs, int count, Floats *sums) {
    constexpr int stride_bytes = F::bytes * lanes / F::strides;
    std::fill_n(sums, count, Floats{});
    for (int64_t at = 0; at < strides; at += F::strides, panel += F::bytes * lanes) {
#pragma GCC unroll 8
        for (int part = 0; part < F::strides; part++) {
            fetch_ahead(panel + part * stride_bytes, stride_bytes);
            const Unpacked u = F::unpack({reinterpret_cast<const uint8_t *>(panel)}, part);
            int i = 0;
            do sums[i] = add_product<F>(sums[i], u, inputs[i][at + part]);
            while (++i < count);
        }
    }
}

// With this few inputs each thread rounds its own copy, which beats waiting for the others.
bool rounds_alone(const ggml_tensor *node) { return ggml_nrows(node->src[1]) == 1; }

size_t rounded_bytes(const ggml_tensor *node) { return GGML_PAD(ggml_nelements(node->src[1]) / stride * sizeof(Rounded), cache_line); }

void multiply(Thread &thread, ggml_tensor *node) {
    ggml_tensor *weights = node->src[0];
    const ggml_tensor *inputs = node->src[1];
    arrange(thread, weights, true);

    int64_t strides = weights->ne[0] / stride, rows = ggml_nrows(inputs);
    bool alone = rounds_alone(node);
    Rounded *all = reinterpret_cast<Rounded *>(aligned_scratch(thread) + (alone ? thread.ith * rounded_bytes(node) : 0));
    for (int64_t row = alone ? 0 : thread.ith; row < rows; row += thread.nth) round_row(input_row(inputs, row), strides, all + row * strides);
    if (!alone) ggml_barrier(thread.threadpool);

    decltype(&multiply_panel<Q4_0>) kernel = nullptr;
    with_format(weights->type, [&](auto format) { kernel = multiply_panel<decltype(format)>; });
    share_product(thread, node, lanes, strides * sizeof(Rounded), [&](const char *matrix, const Pairing *group, int count, int64_t first, int64_t end) {
        const Rounded *rounded_rows[group_limit];
        for (int i = 0; i < count; i++) rounded_rows[i] = all + group[i].input * strides;
        for (int64_t row = first; row < end; row += lanes) {
            Floats sums[group_limit];
            kernel(matrix + row * weights->nb[1], strides, rounded_rows, count, sums);
            for (int i = 0; i < count; i++) store(group[i].output + row, sums[i]);
        }
    });
}

} // namespace

const Operation quantized_product = {
    [](const ggml_tensor *node) { return is_product(node) && suits_panels(node->src[0]); },
    [](const ggml_tensor *node, int threads) { return rounded_bytes(node) * (rounds_alone(node) ? threads : 1); },
    multiply,
};

} // namespace tokgauge
