#include "shim.h"

// A matrix times a vector reads each weight once, and computes next to nothing.
double shim_read_bandwidth(struct ggml_backend_device *device, int64_t bytes) {
    enum { width = 8192, parts = 8, passes_in_a_graph = 4, span_us = 200000 }; // in parts, as drivers limit the size of one
    const int64_t rows = bytes / parts / width / sizeof(float);
    struct ggml_backend *backend = ggml_backend_dev_init(device, NULL);
    if (!backend) return 0;
    struct ggml_context *tensors = ggml_init((struct ggml_init_params){.mem_size = 1 << 20, .no_alloc = true});
    struct ggml_cgraph *graph = ggml_new_graph(tensors);
    struct ggml_tensor *vector = ggml_new_tensor_2d(tensors, GGML_TYPE_F32, width, 1), *matrices[parts];
    for (int i = 0; i < parts; i++) matrices[i] = ggml_new_tensor_2d(tensors, GGML_TYPE_F32, width, rows);
    for (int i = 0; i < parts * passes_in_a_graph; i++) ggml_build_forward_expand(graph, ggml_mul_mat(tensors, matrices[i % parts], vector));

    double best = 0;
    struct ggml_backend_buffer *buffer = ggml_backend_alloc_ctx_tensors(tensors, backend);
    if (buffer) {
        ggml_backend_buffer_clear(buffer, 0x3c);
        // The first run compiles the shader, so the span starts after it.
        for (int64_t end = 0, began = ggml_time_us(); (!end || began < end) && ggml_backend_graph_compute(backend, graph) == GGML_STATUS_SUCCESS; began = ggml_time_us()) {
            double rate = 1e6 * bytes * passes_in_a_graph / (ggml_time_us() - began);
            if (rate > best) best = rate;
            if (!end) end = ggml_time_us() + span_us;
        }
        ggml_backend_buffer_free(buffer);
    }
    ggml_free(tensors);
    ggml_backend_free(backend);
    return best;
}
