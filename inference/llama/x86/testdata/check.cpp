// Runs every operation of these kernels on random data, against the same sums
// in double precision. It prints a line for each case, and fails if any is off.
#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "ggml-alloc.h"
#include "ggml-backend.h"
#include "ggml-cpu.h"

extern "C" ggml_backend_reg_t ggml_backend_init();

static ggml_backend_t backend;
static ggml_backend_buffer_type_t panels;
static std::mt19937 randomness;
static bool failed;

using Values = std::vector<float>;

struct Case {
    ggml_context *weights = ggml_init({1 << 20, nullptr, true}), *graph = ggml_init({64 << 20, nullptr, false});

    // Puts values in a tensor, and changes them to what it then holds.
    static void hold(ggml_tensor *tensor, Values &values) {
        ggml_quantize_chunk(tensor->type, values.data(), tensor->data, 0, ggml_nrows(tensor), tensor->ne[0], nullptr);
        if (tensor->type != GGML_TYPE_F32) ggml_get_type_traits(tensor->type)->to_float(tensor->data, values.data(), values.size());
    }

    // Fills a tensor at random, and returns the values that it then holds.
    static Values fill(ggml_tensor *tensor, float spread = 1) {
        Values values(ggml_nelements(tensor));
        for (float &value : values) value = std::normal_distribution<float>(spread / 8, spread)(randomness);
        hold(tensor, values);
        return values;
    }

    ggml_tensor *matrices(ggml_type type, int width, int rows, int count, Values &values) {
        ggml_tensor *tensor = ggml_new_tensor_3d(weights, type, width, rows, count);
        ggml_backend_alloc_ctx_tensors_from_buft(weights, panels);
        // Some types are slow to quantize, so the rows repeat after a prime number of them.
        ggml_tensor *some = ggml_new_tensor_2d(graph, type, width, std::min(rows * count, 67));
        Values some_values = fill(some);
        for (size_t at = 0; at < ggml_nbytes(tensor); at += ggml_nbytes(some)) memcpy((char *)tensor->data + at, some->data, std::min(ggml_nbytes(some), ggml_nbytes(tensor) - at));
        values.resize(ggml_nelements(tensor));
        for (size_t i = 0; i < values.size(); i++) values[i] = some_values[i % some_values.size()];
        return tensor;
    }

    Values compute(ggml_tensor *result) {
        ggml_cgraph *nodes = ggml_new_graph(graph);
        ggml_build_forward_expand(nodes, result);
        ggml_backend_graph_compute(backend, nodes);
        return Values((float *)result->data, (float *)result->data + ggml_nelements(result));
    }
};

// limit is the largest error allowed, as a share of the root mean square of the right values.
static void expect(const std::string &name, const Values &got, const Values &want, double limit) {
    double worst = 0, squares = 0;
    for (size_t i = 0; i < want.size(); i++) {
        double error = std::fabs(got[i] - want[i]);
        worst = error <= worst || std::isnan(worst) ? worst : error, squares += want[i] * want[i];
    }
    worst /= std::sqrt(squares / want.size());
    failed |= !(worst <= limit);
    printf("%s %s: %.2g\n", worst <= limit ? "ok" : "WRONG", name.c_str(), worst);
}

static double dot(const float *a, const float *b, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++) sum += double(a[i]) * b[i];
    return sum;
}

// Rounding the inputs to 8 bits costs about 0.5%, and more in the worst of many results.
static double product_limit(ggml_type type) { return ggml_is_quantized(type) ? 0.035 : 1e-5; }

static void check_product(ggml_type type, int rows, int count) {
    constexpr int width = 768;
    std::string name = ggml_type_name(type) + (" " + std::to_string(rows) + "x" + std::to_string(count));
    Case c;
    Values weights, want;
    ggml_tensor *matrix = c.matrices(type, width, rows, 1, weights), *inputs = ggml_new_tensor_2d(c.graph, GGML_TYPE_F32, width, count);
    Values x = c.fill(inputs);
    for (int i = 0; i < count * rows; i++) want.push_back(dot(&weights[i % rows * width], &x[i / rows * width], width));
    Values got = c.compute(ggml_mul_mat(c.graph, matrix, inputs));
    expect("product " + name, got, want, rows % 16 ? 0.06 : product_limit(type));
    if (rows % 16) return; // ggml's own kernels take a matrix that does not fill its panels
    expect("in panels " + name, {float(matrix->extra != nullptr) + 1}, {float(ggml_is_quantized(type)) + 1}, 0);

    got.resize(rows);
    expect("alone as in a batch " + name, c.compute(ggml_mul_mat(c.graph, matrix, ggml_view_1d(c.graph, inputs, width, 0))), got, 0);

    ggml_tensor *id = ggml_new_tensor_1d(c.graph, GGML_TYPE_I32, 1);
    *(int32_t *)id->data = 21;
    Values row(&weights[21 * width], &weights[22 * width]);
    expect("look-up " + name, c.compute(ggml_get_rows(c.graph, matrix, id)), row, 0);
    ggml_tensor *view = ggml_view_1d(c.graph, matrix, width, 21 * matrix->nb[1]);
    expect("another operation " + name, c.compute(ggml_cast(c.graph, view, GGML_TYPE_F32)), row, 0);
    expect("product again " + name, c.compute(ggml_mul_mat(c.graph, matrix, inputs)), want, product_limit(type));
}

// Weights in plain memory may be a GPU's to read too, so they must not change, and must give what panels give.
static void check_rows(ggml_type type, int count) {
    constexpr int width = 768, rows = 48, experts = 3;
    Case c, plain;
    Values values;
    ggml_tensor *in_panels = c.matrices(type, width, rows, experts, values), *in_rows = ggml_dup_tensor(plain.weights, in_panels);
    ggml_backend_alloc_ctx_tensors_from_buft(plain.weights, ggml_backend_cpu_buffer_type());
    std::string bytes((char *)in_panels->data, ggml_nbytes(in_panels)), name = ggml_type_name(type);
    memcpy(in_rows->data, bytes.data(), bytes.size());
    ggml_tensor *inputs = ggml_new_tensor_3d(c.graph, GGML_TYPE_F32, width, 1, count), *ids = ggml_new_tensor_2d(c.graph, GGML_TYPE_I32, 2, count);
    c.fill(inputs);
    for (int i = 0; i < 2 * count; i++) ((int32_t *)ids->data)[i] = i == 1 ? -1 : randomness() % experts;
    ggml_tensor *product = ggml_mul_mat_id(c.graph, in_rows, inputs, ids);
    c.fill(product);
    Values got = c.compute(product);
    expect("in rows " + name, got, c.compute(ggml_mul_mat_id(c.graph, in_panels, inputs, ids)), 0);
    expect("rows unchanged " + name, {float(memcmp(in_rows->data, bytes.data(), bytes.size())) + 1}, {1}, 0);
    expect("a skipped expert " + name, {got[rows] + 1, got[2 * rows - 1] + 1}, {1, 1}, 0);
}

// Inputs that 8 bits hold exactly leave no rounding for a misread bit to hide in.
// The weights' size changes every 16, so that a block's scales take all their values.
static void check_unrounded(ggml_type type, int width, int count) {
    constexpr int rows = 80;
    Case c;
    Values weights, want;
    ggml_tensor *matrix = c.matrices(type, width, rows, 1, weights), *inputs = ggml_new_tensor_2d(c.graph, GGML_TYPE_F32, width, count);
    for (size_t at = 0; at < weights.size(); at += 16) {
        float size = at / 256 == 3 ? 0 : std::uniform_real_distribution<float>(-1, 1)(randomness);
        for (size_t i = at; i < at + 16; i++) weights[i] *= size;
    }
    c.hold(matrix, weights);
    float *x = (float *)inputs->data;
    for (int at = 0; at < width * count; at += 32) {
        float step = at == 64 ? 0 : 1.f / (1 << randomness() % 3);
        bool extreme = at / 32 % 5 == 0; // the largest sums that 16 bits may have to hold
        for (int i = 0; i < 32; i++) x[at + i] = step * (i == 0 || extreme ? -127 : int(randomness() % 255) - 127);
    }
    for (int i = 0; i < count * rows; i++) want.push_back(dot(&weights[i % rows * width], &x[i / rows * width], width));
    expect(std::string("unrounded product ") + ggml_type_name(type), c.compute(ggml_mul_mat(c.graph, matrix, inputs)), want, 1e-5);
}

// shared gives all of a token's experts the same input, as the first layer of each has it.
static void check_experts(ggml_type type, int tokens, bool shared) {
    constexpr int width = 256, rows = 48, experts = 5, used = 2;
    Case c;
    Values weights, want;
    ggml_tensor *matrices = c.matrices(type, width, rows, experts, weights);
    ggml_tensor *inputs = ggml_new_tensor_3d(c.graph, GGML_TYPE_F32, width, shared ? 1 : used, tokens), *ids = ggml_new_tensor_2d(c.graph, GGML_TYPE_I32, used, tokens);
    Values x = c.fill(inputs);
    for (int i = 0; i < used * tokens; i++) {
        int expert = ((int32_t *)ids->data)[i] = i == 7 ? -1 : randomness() % experts; // llama.cpp 1.0 may skip one
        for (int row = 0; row < rows; row++) want.push_back(expert < 0 ? 0 : dot(&weights[(expert * rows + row) * width], &x[(shared ? i / used : i) * width], width));
    }
    ggml_tensor *result = ggml_mul_mat_id(c.graph, matrices, inputs, ids);
    c.fill(result);
    expect(std::string("experts ") + ggml_type_name(type), c.compute(result), want, product_limit(type));
}

struct Attention {
    const char *name;
    int tokens, heads, cache_heads, key_size, value_size, sequences = 1, window = 1000;
    float cap = 0;
    bool sinks = false;
    int cells = 576;
    bool listed = false; // the sequences share one cache, and each has a list of its cells, as in llama.cpp 1.0
    bool masked = true;
};

static void check_attention(Attention a, ggml_type key_type, ggml_type value_type) {
    const int cells = a.cells, filled = cells - 30 - 70 * (a.sequences - 1);
    std::string name = std::string("attention, ") + a.name + ", " + ggml_type_name(key_type) + " and " + ggml_type_name(value_type);
    Case c;
    ggml_tensor *q = ggml_new_tensor_4d(c.graph, GGML_TYPE_F32, a.key_size, a.heads, a.tokens, a.sequences);
    ggml_tensor *k = ggml_new_tensor_4d(c.graph, key_type, a.key_size, a.cache_heads, cells, a.sequences);
    ggml_tensor *v = ggml_new_tensor_4d(c.graph, value_type, a.value_size, a.cache_heads, cells, a.sequences);
    ggml_tensor *mask = ggml_new_tensor_4d(c.graph, GGML_TYPE_F16, cells, a.tokens, 1, a.sequences), *sinks = ggml_new_tensor_1d(c.graph, GGML_TYPE_F32, a.heads);
    ggml_tensor *lists = ggml_new_tensor_2d(c.graph, GGML_TYPE_I32, cells, a.sequences);
    int32_t *places = (int32_t *)lists->data;
    std::iota(places, places + cells * a.sequences, 0);
    if (a.listed) std::shuffle(places, places + cells * a.sequences, randomness);
    Values queries = c.fill(q, 3), keys = c.fill(k), values = c.fill(v), sink_scores = c.fill(sinks, 6), want;
    for (int row = 0; row < a.sequences * a.tokens * a.heads; row++) {
        int head = row % a.heads, token = row / a.heads % a.tokens, sequence = row / a.heads / a.tokens, last = filled - a.tokens + token + 70 * sequence;
        std::vector<double> sums(a.value_size);
        double weight = a.sinks ? std::exp(double(sink_scores[head])) : 0;
        for (int cell = 0; cell < cells; cell++) {
            bool seen = !a.masked || (cell <= last && cell > last - a.window);
            ((ggml_fp16_t *)mask->data)[row / a.heads * cells + cell] = ggml_fp32_to_fp16(seen ? 0 : -INFINITY);
            if (!seen) continue;
            int at = places[sequence * cells + cell] * a.cache_heads + head / (a.heads / a.cache_heads);
            double score = 0.125 * dot(&queries[row * a.key_size], &keys[at * a.key_size], a.key_size);
            double share = std::exp(a.cap ? a.cap * std::tanh(score / a.cap) : score);
            for (int d = 0; d < a.value_size; d++) sums[d] += share * values[at * a.value_size + d];
            weight += share;
        }
        for (double sum : sums) want.push_back(sum / weight);
    }
    places[cells - 1] = -1; // padding

    auto by_head = [&](ggml_tensor *tensor) { return ggml_permute(c.graph, tensor, 0, 2, 1, 3); };
    auto as_one = [&](ggml_tensor *cache) { return by_head(ggml_reshape_3d(c.graph, cache, cache->ne[0], a.cache_heads, cells * a.sequences)); };
    auto attend = [&](ggml_tensor *of_queries, ggml_tensor *of_mask) {
        ggml_tensor *result = ggml_flash_attn_ext(c.graph, by_head(of_queries), by_head(k), by_head(v), a.masked ? of_mask : nullptr, 0.125, 0, a.cap);
        if (a.sinks) ggml_flash_attn_ext_add_sinks(result, sinks);
        if (a.listed) result->src[1] = as_one(k), result->src[2] = as_one(v), result->src[5] = lists;
        return c.compute(result);
    };
    Values got = attend(q, mask);
    expect(name, got, want, 1e-4); // ggml's own rounds the queries, and would fail
    if (a.sequences > 1) return;
    got.resize(a.heads * a.value_size);
    expect("alone as in a batch, " + name, attend(ggml_view_2d(c.graph, q, a.key_size, a.heads, q->nb[1], 0), ggml_view_1d(c.graph, mask, cells, 0)), got, 0);
}

static void check_caches() {
    for (ggml_type type : {GGML_TYPE_F16, GGML_TYPE_Q8_0, GGML_TYPE_Q4_0}) {
        for (Attention a : std::initializer_list<Attention>{
                 {"one token", 1, 9, 3, 64, 64},
                 {"a prompt", 101, 3, 1, 64, 64},
                 {"qwen35", 5, 8, 2, 256, 256},
                 {"gemma4", 3, 8, 1, 512, 512},
                 {"a short cache", 4, 6, 1, 96, 32, 1, 1000, 0, false, 128},
                 {"several users", 2, 4, 2, 128, 128, 2},
                 {"listed cells", 2, 4, 2, 64, 64, 2, 1000, 0, false, 576, true},
                 {"a prompt's listed cells", 11, 2, 1, 64, 64, 1, 1000, 0, false, 576, true},
                 {"window and cap", 40, 4, 2, 64, 64, 1, 30, 5},
                 {"sinks", 5, 8, 1, 64, 64, 1, 128, 0, true},
             }) {
            check_attention(a, type, type);
        }
    }
    check_attention({"odd sizes", 11, 2, 2, 80, 48}, GGML_TYPE_F16, GGML_TYPE_F16);
    for (int patches : {5, 64, 257, 729}) {
        check_attention({"an image's", 40, 2, 2, 64, 64, 1, 1000, 0, false, patches, false, false}, GGML_TYPE_F16, GGML_TYPE_F16);
    }
    check_attention({"an image's, in odd sizes", 9, 2, 2, 80, 80, 1, 1000, 0, false, 577, false, false}, GGML_TYPE_F16, GGML_TYPE_F16);
    check_attention({"two types", 9, 4, 2, 128, 64}, GGML_TYPE_Q8_0, GGML_TYPE_F16);
}

// The bundled ggml has no gated delta net, so an operation that no check uses goes by that name.
constexpr ggml_op delta_net_op = GGML_OP_RWKV_WKV7;
const char *ggml_op_name(ggml_op op) {
    static auto real = (decltype(&ggml_op_name))dlsym(RTLD_NEXT, "ggml_op_name");
    return op == delta_net_op ? "GATED_DELTA_NET" : real(op);
}

static void check_delta_net(int size, int tokens, int sequences) {
    constexpr int heads = 4, key_heads = 2;
    Case c;
    auto each_token = [&](int width, int count) { return ggml_new_tensor_4d(c.graph, GGML_TYPE_F32, width, count, tokens, sequences); };
    ggml_tensor *node = ggml_new_tensor_2d(c.graph, GGML_TYPE_F32, size * heads, (tokens + size) * sequences), **from = node->src;
    node->op = delta_net_op;
    from[0] = each_token(size, key_heads), from[1] = each_token(size, key_heads), from[2] = each_token(size, heads);
    from[3] = each_token(1, heads), from[4] = each_token(1, heads), from[5] = ggml_new_tensor_4d(c.graph, GGML_TYPE_F32, size, size, heads, sequences);
    Values queries = c.fill(from[0]), keys = c.fill(from[1], 0.1), values = c.fill(from[2]), gates = c.fill(from[3], 0.2), betas = c.fill(from[4], 0.5);
    Values before = c.fill(from[5]), want(values.size());
    std::vector<double> states(before.begin(), before.end());
    for (size_t at = 0; at < values.size(); at++) {
        int row = at % size, head = at / size % heads, token = at / size / heads, key = (token * key_heads + head % key_heads) * size;
        double *state = &states[((token / tokens * heads + head) * size + row) * size], step = values[at], output = 0;
        for (int i = 0; i < size; i++) state[i] *= std::exp(double(gates[at / size])), step -= state[i] * keys[key + i];
        for (int i = 0; i < size; i++) state[i] += betas[at / size] * step * keys[key + i], output += state[i] * queries[key + i];
        want[at] = output / std::sqrt(size);
    }
    want.insert(want.end(), states.begin(), states.end());
    expect("gated delta net", c.compute(node), want, 1e-5);
}

static void check_convolution(int tokens, int sequences) {
    constexpr int channels = 80, taps = 4;
    const int times = taps - 1 + tokens;
    Case c;
    ggml_tensor *inputs = ggml_new_tensor_3d(c.graph, GGML_TYPE_F32, times, channels, sequences), *filters = ggml_new_tensor_2d(c.graph, GGML_TYPE_F32, taps, channels);
    Values x = c.fill(inputs), weights = c.fill(filters), want;
    for (int i = 0; i < channels * tokens * sequences; i++) {
        int channel = i % channels, token = i / channels % tokens, sequence = i / channels / tokens;
        want.push_back(dot(&weights[channel * taps], &x[(sequence * channels + channel) * times + token], taps));
    }
    expect("convolution", c.compute(ggml_ssm_conv(c.graph, inputs, filters)), want, 1e-5);
}

static void check_state_lookup() {
    constexpr int width = 16400;
    Case c;
    ggml_tensor *states = ggml_new_tensor_2d(c.graph, GGML_TYPE_F32, width, 3), *ids = ggml_new_tensor_1d(c.graph, GGML_TYPE_I32, 2);
    Values all = c.fill(states), want(all.begin() + 2 * width, all.end());
    want.insert(want.end(), all.begin(), all.begin() + width);
    ((int32_t *)ids->data)[0] = 2, ((int32_t *)ids->data)[1] = 0;
    expect("state look-up", c.compute(ggml_get_rows(c.graph, states, ids)), want, 0);
}

static void check_activations() {
    constexpr int width = 80, rows = 5;
    Case c;
    ggml_tensor *both = ggml_new_tensor_2d(c.graph, GGML_TYPE_F32, 2 * width, rows), *small = ggml_new_tensor_1d(c.graph, GGML_TYPE_F32, width);
    auto half = [&](int which) { return ggml_view_2d(c.graph, both, width, rows, both->nb[1], which * width * sizeof(float)); };
    Values all = c.fill(both, 4), tangents, small_tangents = c.fill(small, 0.001), gelus, swishes;
    for (int i = 0; i < width * rows; i++) {
        double gate = all[i / width * 2 * width + i % width], x = all[(i / width * 2 + 1) * width + i % width], held = std::min(gate, 7.0);
        tangents.push_back(std::tanh(gate));
        gelus.push_back(gate / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (gate + 0.044715 * gate * gate * gate))) * x);
        swishes.push_back(held / (1 + std::exp(-1.702 * held)) * (std::clamp(x, -7.0, 7.0) + 1));
    }
    for (float &x : small_tangents) x = std::tanh(double(x));
    expect("tanh", c.compute(ggml_tanh(c.graph, half(0))), tangents, 1e-6);
    expect("tanh near 0", c.compute(ggml_tanh(c.graph, small)), small_tangents, 1e-6);
    expect("GEGLU", c.compute(ggml_geglu_split(c.graph, half(0), half(1))), gelus, 1e-5); // ggml's own has a table in f16, and would fail
    expect("gpt-oss's SwiGLU", c.compute(ggml_swiglu_oai(c.graph, half(0), half(1), 1.702, 7)), swishes, 1e-5);
}

int main() {
    ggml_backend_reg_t cpu = ggml_backend_init();
    ggml_backend_dev_t device = ggml_backend_reg_dev_get(cpu, 0);
    backend = ggml_backend_dev_init(device, nullptr);
    panels = ((ggml_backend_dev_get_extra_bufts_t)ggml_backend_reg_get_proc_address(cpu, "ggml_backend_dev_get_extra_bufts"))(device)[0];
    for (int threads : {1, 3}) {
        ggml_backend_cpu_set_n_threads(backend, threads);
        for (ggml_type type : {GGML_TYPE_Q4_0, GGML_TYPE_Q4_1, GGML_TYPE_Q5_0, GGML_TYPE_Q5_1, GGML_TYPE_Q8_0, GGML_TYPE_IQ4_NL, GGML_TYPE_IQ4_XS, GGML_TYPE_MXFP4,
                               GGML_TYPE_Q2_K, GGML_TYPE_Q3_K, GGML_TYPE_Q4_K, GGML_TYPE_Q5_K, GGML_TYPE_Q6_K, GGML_TYPE_F16, GGML_TYPE_BF16}) {
            check_product(type, 32, 1), check_product(type, 1040, 5), check_product(type, 48, 71), check_product(type, 33, 3);
            check_unrounded(type, ggml_blck_size(type) == 256 ? 768 : 736, threads);
            check_rows(type, threads);
            check_experts(type, 1, true), check_experts(type, 200, false);
        }
        check_product(GGML_TYPE_Q8_0, 4112, 1), check_product(GGML_TYPE_F16, 4112, 1); // large enough for runs of several lengths
        check_caches();
        check_delta_net(128, 1, 1), check_delta_net(48, 9, 2);
        check_convolution(1, 1), check_convolution(9, 2), check_state_lookup();
        check_activations();
    }
    return failed;
}
