// What cgo cannot do by itself: callbacks, and calls through function pointers.
#pragma once

#include <stdlib.h>

#include "abi_types.h"
#include "abi_functions.h"

// The abort flag and the load progress are global: a process runs one model.
void shim_set_abort(bool abort);
float shim_load_progress(void);
void shim_watch_load(struct llama_model_params *params);
void shim_watch_decode(struct llama_context_params *params);

// These act on the best CPU back end that is loaded.
struct ggml_backend_reg *shim_cpu_backend(void);
bool shim_cpu_has(const char *feature);
struct ggml_threadpool *shim_threadpool_new(int threads);
void shim_threadpool_free(struct ggml_threadpool *pool);

// shim_slot is one token of a batch.
struct shim_slot {
    int32_t token, position, sequence;
    bool wants_logits;
};

int32_t shim_decode(struct llama_context *context, const struct shim_slot *slots, int32_t count);
