// Multiplies quantized weights, in panels, by inputs that are rounded to 8 bits
// as ggml rounds them. An input's result does not depend on the rest of its batch.
#include "formats.h"
#include "product.h"
#include "rows.h"

namespace tokgauge {
namespace {

// Rounded is one stride of an input: values times scale.
struct Rounded {
    int8_t values[stride];
    float scale;
    union { // for each group of the weights' format
        int32_t start[2];     // what its zero adds to a sum of products
        float minus_total[2]; // what an offset of 1 adds to the result
    };
};

void round_row(const float *row, int64_t strides, int zero, int groups, Rounded *rounded_row) {
    constexpr int vectors = stride / lanes;
    for (Rounded *to = rounded_row; to < rounded_row + strides; to++, row += stride) {
        Floats values[vectors], magnitude{}, sums[2]{};
        for (int i = 0; i < vectors; i++) {
            values[i] = load<Floats>(row + i * lanes);
            magnitude = larger(magnitude, larger(values[i], -values[i]));
        }
        to->scale = largest(magnitude) / 127;
        float inverse = to->scale > 1e-37f ? 1 / to->scale : 0;
        for (int i = 0; i < vectors; i++) {
            Ints whole = rounded(values[i] * inverse);
            store_low_bytes(to->values + i * lanes, whole);
            sums[2 * i / vectors] += to_floats(whole);
        }
        if (groups == 1) sums[0] += sums[1];
        for (int group = 0; group < groups; group++) {
            if (zero) to->start[group] = rounded(broadcast(total(sums[group]) * -zero))[0];
            else to->minus_total[group] = total(sums[group]) * -to->scale;
        }
    }
}

template <class F> inline Floats add_product(Floats sum, const Unpacked &u, const Rounded &input) {
    constexpr int words = stride / 4 / F::groups;
    auto dot = [&](int group) {
        Ints start = Ints{} + (F::zero ? input.start[group] : 0);
        auto weight = [&](int i) { return F::weight(u.weights[group * words + i]); };
        auto high_nibble = [&](int i) { return F::high_nibble(u.weights[group * words + i]); };
        return to_floats(add_dot<F::bits, F::high_factor, words>(start, weight, high_nibble, input.values + 4 * group * words));
    };
    Floats scaled = dot(0) * u.scale[0];
    if (F::groups == 2) scaled = fused(dot(1), u.scale[1], scaled);
    if (F::zero == 0) {
        for (int group = 0; group < F::groups; group++) sum = fused(u.offset[group], broadcast(input.minus_total[group]), sum);
    }
    return fused(scaled, broadcast(input.scale), sum);
}

// Multiplies that many panels side by side. sums gets a vector for each of them, input after input.
template <class F, int panels>
__attribute__((noinline, flatten)) void multiply_panels(const char *panel, int64_t strides, const Rounded *const *inputs, int count, Floats *__restrict sums) {
    constexpr int stride_bytes = F::bytes * lanes / F::strides;
    const int64_t panel_bytes = strides * stride_bytes;
    std::fill_n(sums, count * panels, Floats{});
    for (int64_t at = 0; at < strides; at += F::strides, panel += F::bytes * lanes) {
#pragma GCC unroll 8
        for (int part = 0; part < F::strides; part++) {
            Unpacked u[panels];
#pragma GCC unroll 2
            for (int p = 0; p < panels; p++) {
                fetch_ahead(panel + p * panel_bytes + part * stride_bytes, stride_bytes);
                u[p] = F::unpack({panel + p * panel_bytes}, part);
            }
            int i = 0;
            do {
                Floats results[panels];
#pragma GCC unroll 2
                for (int p = 0; p < panels; p++) results[p] = add_product<F>(sums[i * panels + p], u[p], inputs[i][at + part]);
#pragma GCC unroll 2
                for (int p = 0; p < panels; p++) sums[i * panels + p] = results[p];
            } while (++i < count);
        }
    }
}

// Does the same for one panel and one input, where the time goes to reading the weights.
template <class F, decltype(&fetch_pages_ahead) fetch>
__attribute__((noinline, flatten)) void multiply_single(const char *panel, int64_t strides, const Rounded *const *inputs, int, Floats *__restrict sums) {
    constexpr int stride_bytes = F::bytes * lanes / F::strides;
    Floats sum{};
    for (const Rounded *input = *inputs, *end = input + strides; input < end; input += F::strides, panel += F::bytes * lanes) {
#pragma GCC unroll 8
        for (int part = 0; part < F::strides; part++) {
            fetch(panel, part * stride_bytes, (part + 1) * stride_bytes);
            sum = add_product<F>(sum, F::unpack({panel}, part), input[part]);
            finish_here(sum);
        }
    }
    *sums = sum;
}

// Does the same for a panel's worth of weights that stay in rows, with the same result.
template <class F> __attribute__((noinline, flatten)) void multiply_rows(const char *rows, int64_t strides, const Rounded *const *inputs, int count, Floats *__restrict sums) {
    constexpr int stride_bytes = F::bytes * lanes / F::strides;
    const int64_t row_bytes = strides / F::strides * F::bytes;
    const char *next_rows = rows + lanes * row_bytes;
    std::fill_n(sums, count, Floats{});
    for (int64_t at = 0; at < strides; at += F::strides, rows += F::bytes) {
        alignas(cache_line) char block[F::bytes * lanes];
        interleave_block<F>(rows, row_bytes, block);
#pragma GCC unroll 8
        for (int part = 0; part < F::strides; part++) {
            fetch_pages_ahead(next_rows + at * stride_bytes, part * stride_bytes, (part + 1) * stride_bytes);
            const Unpacked u = F::unpack({block}, part);
            int i = 0;
            do sums[i] = add_product<F>(sums[i], u, inputs[i][at + part]);
            while (++i < count);
        }
    }
}

// The registers of AVX-512 hold a stride of two panels, which then share each load of an input.
constexpr int most_panels = lanes / 8;

// Kernels are a format's: for one input, for several, for several with most_panels, and for weights in rows.
struct Kernels {
    decltype(&multiply_panels<Q4_0, 1>) single, narrow, wide, rows;
    int zero, groups;
};

Kernels kernels_for(ggml_type type) {
    Kernels kernels{};
    with_format(type, [&](auto format) {
        using F = decltype(format);
        auto single = __builtin_cpu_is("amd") ? &multiply_single<F, fetch_lines_ahead> : &multiply_single<F, fetch_pages_ahead>;
        kernels = {single, multiply_panels<F, 1>, multiply_panels<F, most_panels>, multiply_rows<F>, F::zero, F::groups};
    });
    return kernels;
}

// With this few inputs each thread rounds its own copy, which beats waiting for the others.
bool rounds_alone(const ggml_tensor *node) { return ggml_nrows(node->src[1]) == 1; }

size_t rounded_bytes(const ggml_tensor *node) { return GGML_PAD(ggml_nelements(node->src[1]) / stride * sizeof(Rounded), cache_line); }

void multiply(Thread &thread, ggml_tensor *node) {
    ggml_tensor *weights = node->src[0];
    const ggml_tensor *inputs = node->src[1];
    const bool in_rows = !suits_panels(weights);
    if (!in_rows) arrange(thread, weights, true);

    int64_t strides = weights->ne[0] / stride, rows = ggml_nrows(inputs);
    const Kernels kernels = kernels_for(weights->type);
    bool alone = rounds_alone(node);
    Rounded *all = reinterpret_cast<Rounded *>(aligned_scratch(thread) + (alone ? thread.ith * rounded_bytes(node) : 0));
    for (int64_t row = alone ? 0 : thread.ith; row < rows; row += thread.nth) round_row(input_row(inputs, row), strides, kernels.zero, kernels.groups, all + row * strides);
    if (!alone) ggml_barrier(thread.threadpool);

    share_product(thread, node, alone ? lanes : most_panels * lanes, strides * sizeof(Rounded), [&](const char *matrix, const Pairing *group, int count, int64_t first, int64_t end) {
        const Rounded *rounded_rows[group_limit];
        for (int i = 0; i < count; i++) rounded_rows[i] = all + group[i].input * strides;
        for (int64_t row = first; row < end;) {
            int panels = !in_rows && count > 1 && row + most_panels * lanes <= end ? most_panels : 1;
            auto kernel = in_rows ? kernels.rows : count == 1 ? kernels.single : panels == 1 ? kernels.narrow : kernels.wide;
            Floats sums[group_limit * most_panels];
            for (int i = 0; i < count; i++) {
                for (int p = 0; p < panels; p++) fetch_to_write(group[i].output + row + p * lanes);
            }
            kernel(matrix + row * weights->nb[1], strides, rounded_rows, count, sums);
            for (int p = 0; p < panels; p++, row += lanes) {
                for (int i = 0; i < count; i++) store(group[i].output + row, sums[i * panels + p]);
            }
        }
    });
}

} // namespace

const Operation quantized_product = {
    [](const ggml_tensor *node) { return is_product(node) && (suits_panels(node->src[0]) || suits_rows(node->src[0])); },
    [](const ggml_tensor *node, int threads) { return rounded_bytes(node) * (rounds_alone(node) ? threads : 1); },
    multiply,
};

} // namespace tokgauge
