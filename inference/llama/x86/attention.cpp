// Flash attention. ggml's reads the cache once for every query of every head;
// this reads a span of it once for all the queries that share it.
#include <array>
#include <cmath>

#include "operations.h"
#include "simd.h"
#include "span.h"

namespace tokgauge {
namespace {

// Softmax starts afresh with each chunk of cells, and the chunks are merged in order.
// So threads can share out a long cache, and the result is the same to the bit.
constexpr int chunk = 256;

// tile_limit is the most queries that share a span. Up to split_limit for each head of the cache, threads share out the chunks.
constexpr int tile_limit = 96, split_limit = 16;

// Softmax is one query's over some cells: its largest score, the sum of its weights, and after those its weighted values.
struct alignas(Floats) Softmax {
    float peak, weight;

    static constexpr int floats = lanes;
    float *values() { return reinterpret_cast<float *>(this + 1); }

    void clear(int size) {
        peak = -1e30f;
        weight = 0;
        std::fill_n(values(), size, 0);
    }

    // Raises the peak to score, if that is higher, and shrinks what was summed under the old one.
    void raise_peak(float score, int size) {
        if (score <= peak) return;
        Floats shrink = exponential(broadcast(peak - score));
        peak = score;
        weight *= shrink[0];
        for (int d = 0; d < size; d += lanes) store(values() + d, load<Floats>(values() + d) * shrink);
    }

    __attribute__((noinline)) void merge(Softmax &other, int size) {
        if (other.weight == 0) return;
        raise_peak(other.peak, size);
        Floats share = exponential(broadcast(other.peak - peak));
        weight = std::fma(other.weight, share[0], weight);
        for (int d = 0; d < size; d += lanes) store(values() + d, fused(load<Floats>(other.values() + d), share, load<Floats>(values() + d)));
    }

    // Turns the scores for a span into their weights.
    __attribute__((noinline)) void weigh(float *scores, const uint16_t *masks, float cap, int size) {
        Floats masked[span / lanes], most = broadcast(-INFINITY), sum{};
        for (int v = 0; v < span / lanes; v++) {
            Floats score = load<Floats>(scores + v * lanes), bias = from_f16(load<Halves>(masks + v * lanes));
            masked[v] = bias == -INFINITY ? bias : (cap == 0 ? score : cap * hyperbolic_tangent(score * (1 / cap))) + bias;
            most = larger(most, masked[v]);
        }
        raise_peak(largest(most), size);
        for (int v = 0; v < span / lanes; v++) {
            Floats share = exponential(masked[v] - peak);
            store(scores + v * lanes, share);
            sum += share;
        }
        weight += total(sum);
    }
};

Softmax &softmax_in(Matrix matrix, int row) { return *reinterpret_cast<Softmax *>(matrix.row(row)); }

// An image's encoder has no mask, and any number of cells. A window on this hides a span's cells after the last.
constexpr auto open_then_hidden = [] {
    constexpr uint16_t minus_infinity = 0xfc00;
    std::array<uint16_t, 2 * span> mask{};
    for (int i = span; i < 2 * span; i++) mask[i] = minus_infinity;
    return mask;
}();

// Problem is a node's tensors and sizes. A cache is one head of one sequence's, and
// the queries that read it are numbered by token, and within a token by head.
struct Problem {
    const ggml_tensor *node, *queries = node->src[0], *keys = node->src[1], *values = node->src[2], *mask = node->src[3], *sinks = node->src[4];
    // With one cache for all sequences, llama.cpp 1.0 lists each one's cells.
    const ggml_tensor *cell_lists = node->src[5];
    const int key_size = keys->ne[0], value_size = values->ne[0], softmax_floats = Softmax::floats + value_size;
    const int64_t cache_heads = keys->ne[2], heads_sharing = queries->ne[2] / cache_heads, caches = cache_heads * queries->ne[3];
    const int64_t queries_each = queries->ne[1] * heads_sharing, cells = cell_lists ? cell_lists->ne[0] : keys->ne[1], chunks = (cells + chunk - 1) / chunk;
    const bool split = chunks > 1 && queries_each <= split_limit;

    int64_t token(int64_t query) const { return query / heads_sharing; }
    int64_t head(int64_t cache, int64_t query) const { return cache % cache_heads * heads_sharing + query % heads_sharing; }
    int64_t sequence(int64_t cache) const { return cache / cache_heads; }

    size_t tile_floats() const { return (tile_limit + 1) * (key_size + span + 2 * softmax_floats); }
    size_t split_floats() const { return split ? caches * queries_each * chunks * softmax_floats : 0; }

    Rows rows(const ggml_tensor *tensor, int64_t cache, int64_t first_cell) const {
        Rows found;
        found.type = tensor->type;
        found.size = tensor->ne[0];
        const char *start = element(tensor, 0, cache % cache_heads, cell_lists ? 0 : sequence(cache));
        const int32_t *list = cell_lists ? element<int32_t>(cell_lists, sequence(cache)) + first_cell : nullptr;
        const size_t pitch = tensor->nb[1];
        for (int i = 0; i < span; i++) { // a list's negative padding is masked, as is what lies past the last cell
            found.cells[i] = start + (list ? std::max(list[i], 0) : std::min(first_cell + i, cells - 1)) * pitch;
        }
        return found;
    }

    void finish(int64_t cache, int64_t query, Softmax &softmax) const {
        if (sinks) { // a score that takes weight and adds no value
            float sink = element<float>(sinks, 0)[head(cache, query)];
            softmax.raise_peak(sink, value_size);
            softmax.weight += expf(sink - softmax.peak);
        }
        float *to = element<float>(node, head(cache, query), token(query), sequence(cache)), inverse = softmax.weight == 0 ? 0 : 1 / softmax.weight;
        for (int d = 0; d < value_size; d += lanes) store(to + d, load<Floats>(softmax.values() + d) * inverse);
    }
};

// Tile is some of the queries that read one cache.
class Tile {
    const Problem &p;
    const int64_t cache;
    const uint16_t *masks[tile_limit];
    const Matrix queries, scores;

    const uint16_t *mask_of(int query, int64_t cell) const {
        return p.mask ? masks[query] + cell : &open_then_hidden[std::max<int64_t>(cell + span - p.cells, 0)];
    }

    bool sees_any(int64_t cell) const {
        if (!p.mask) return true;
        Floats most = broadcast(-INFINITY);
        for (int query = 0; query < count; query++) {
            if (query > 0 && masks[query] == masks[query - 1]) continue;
            for (int v = 0; v < span; v += lanes) most = larger(most, from_f16(load<Halves>(masks[query] + cell + v)));
        }
        return largest(most) > -INFINITY;
    }

  public:
    const int64_t first;
    const int count;
    // Each query's Softmax over the last chunk, and room for that over all of them.
    const Matrix latest, merged;

    Tile(const Problem &p, float *scratch, int64_t cache, int64_t number, int64_t tiles)
        : p(p), cache(cache), queries{scratch, p.key_size}, scores{queries.row(tile_limit + 1), span}, first(p.queries_each * number / tiles),
          count(p.queries_each * (number + 1) / tiles - first), latest{scores.row(tile_limit + 1), p.softmax_floats}, merged{latest.row(tile_limit + 1), p.softmax_floats} {
        float scale = load<float>(&p.node->op_params[0]);
        for (int query = 0; query < count; query++) {
            const float *from = element<float>(p.queries, p.token(first + query), p.head(cache, first + query), p.sequence(cache));
            for (int d = 0; d < p.key_size; d += lanes) store(queries.row(query) + d, load<Floats>(from + d) * scale);
            if (p.mask) masks[query] = element<uint16_t>(p.mask, p.token(first + query), 0, p.sequence(cache) % p.mask->ne[3]);
        }
        std::fill_n(queries.row(count), p.key_size, 0);
    }

    // Fills latest, unless the whole chunk is masked. The chunk that is likely to come next is fetched meanwhile.
    bool attend(int64_t of_chunk, int64_t next_cache, int64_t next_chunk) {
        const float cap = load<float>(&p.node->op_params[2]);
        bool seen = false;
        for (int64_t cell = of_chunk * chunk, end = std::min(cell + chunk, p.cells); cell < end; cell += span) {
            if (!sees_any(cell)) continue;
            for (int query = 0; !seen && query <= count; query++) softmax_in(latest, query).clear(p.value_size);
            seen = true;
            const Rows values = p.rows(p.values, cache, cell);
            const Rows next_keys = cell + span < end ? p.rows(p.keys, cache, cell + span) : p.rows(p.keys, next_cache, std::min(next_chunk, p.chunks - 1) * chunk);
            std::fill_n(scores.data, (count + 1) * span, 0);
            add_scores(scores, queries, count, p.rows(p.keys, cache, cell), values);
            for (int query = 0; query < count; query++) softmax_in(latest, query).weigh(scores.row(query), mask_of(query, cell), cap, p.value_size);
            add_values({latest.data + Softmax::floats, latest.pitch}, scores, count, values, next_keys);
        }
        return seen;
    }
};

// Each thread takes some queries through the whole cache.
void attend_by_queries(Thread &thread, const Problem &p, float *scratch) {
    int64_t tiles = std::min(std::max((p.queries_each + tile_limit - 1) / tile_limit, thread.nth / p.caches), p.queries_each);
    share(thread, p.caches * tiles, [&](int64_t number) {
        int64_t cache = number % p.caches;
        Tile tile(p, scratch, cache, tiles - 1 - number / p.caches, tiles); // the latest tokens see the most, so they go first
        for (int query = 0; query < tile.count; query++) softmax_in(tile.merged, query).clear(p.value_size);
        for (int64_t at = 0; at < p.chunks; at++) {
            if (!tile.attend(at, cache, at + 1)) continue;
            for (int query = 0; query < tile.count; query++) softmax_in(tile.merged, query).merge(softmax_in(tile.latest, query), p.value_size);
        }
        for (int query = 0; query < tile.count; query++) p.finish(cache, tile.first + query, softmax_in(tile.merged, query));
    });
}

// Each thread takes some chunks, in which the heads lie side by side. parts has a row for each chunk of each query.
void attend_by_chunks(Thread &thread, const Problem &p, float *scratch, Matrix parts) {
    int64_t pieces = p.caches * p.chunks, tiles = std::clamp<int64_t>(thread.nth / pieces, 1, p.queries_each);
    share_runs(thread, pieces * tiles, pieces * chunk * ggml_row_size(p.keys->type, p.key_size) * 2, [&](int64_t first, int64_t end) {
        for (int64_t number = first; number < end; number++) {
            int64_t piece = number % pieces, cache = piece % p.caches, at = piece / p.caches;
            Tile tile(p, scratch, cache, number / pieces, tiles);
            bool seen = tile.attend(at, (piece + 1) % p.caches, (piece + 1) / p.caches);
            for (int query = 0; query < tile.count; query++) {
                int64_t row = (cache * p.queries_each + tile.first + query) * p.chunks + at;
                if (seen) std::copy_n(tile.latest.row(query), p.softmax_floats, parts.row(row));
                else softmax_in(parts, row).weight = 0;
            }
        }
    });
    ggml_barrier(thread.threadpool);
    Softmax &merged = softmax_in({scratch, 0}, 0);
    for (int64_t query = thread.ith; query < p.caches * p.queries_each; query += thread.nth) {
        merged.clear(p.value_size);
        for (int64_t at = 0; at < p.chunks; at++) merged.merge(softmax_in(parts, query * p.chunks + at), p.value_size);
        p.finish(query / p.queries_each, query % p.queries_each, merged);
    }
}

void attend(Thread &thread, ggml_tensor *node) {
    const Problem p{node};
    float *all = reinterpret_cast<float *>(aligned_scratch(thread)), *own = all + thread.ith * p.tile_floats();
    if (p.split) attend_by_chunks(thread, p, own, {all + thread.nth * p.tile_floats(), p.softmax_floats});
    else attend_by_queries(thread, p, own);
}

size_t scratch_bytes(const ggml_tensor *node, int threads) {
    const Problem p{node};
    return (threads * p.tile_floats() + p.split_floats()) * sizeof(float);
}

bool takes(const ggml_tensor *node) {
    if (!is_flash_attention(node) || !has_at_most(node, 6, 5)) return false;
    const Problem p{node};
    auto suits = [&](const ggml_tensor *cache) { return reads_cache(cache) && cache->ne[2] == p.cache_heads && cache->ne[3] == (p.cell_lists ? 1 : p.queries->ne[3]); };
    if (!suits(p.keys) || !suits(p.values) || p.queries->type != GGML_TYPE_F32) return false;
    if (p.cell_lists && (p.cell_lists->type != GGML_TYPE_I32 || !ggml_is_matrix(p.cell_lists) || p.cell_lists->ne[1] != p.queries->ne[3])) return false;
    bool alibi = load<float>(&node->op_params[1]) != 0;
    if (alibi) return false;
    if (!p.mask) return !p.cell_lists;
    return p.mask->type == GGML_TYPE_F16 && p.mask->ne[0] == p.cells && p.mask->ne[2] == 1 && p.cells % span == 0;
}

} // namespace

const Operation attention = {takes, scratch_bytes, attend};

} // namespace tokgauge
