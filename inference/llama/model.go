package llama

// #include "shim.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"tokgauge/inference"
	"tokgauge/internal/workload"
)

// model is a loaded model with its context and KV cache.
type model struct {
	weights *C.struct_llama_model
	context *C.struct_llama_context
	pool    *C.struct_ggml_threadpool
	vocab   vocabulary

	contextTokens int // for each user
	users         int
	batchTokens   int
	// cached holds the tokens that a lone reply left in the KV cache, in order.
	cached []int32
}

// abortWith makes llama.cpp give up its work when ctx ends. Call release
// before starting other work.
func abortWith(ctx context.Context) (release func()) {
	C.shim_set_abort(false)
	raised := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		C.shim_set_abort(true)
		close(raised)
	})
	return func() {
		if !stop() {
			<-raised
		}
	}
}

func loadModel(path string, options inference.LoadOptions, progress func(float64)) (*model, error) {
	threads, users := options.Threads, max(options.Users, 1)
	m := &model{weights: loadWeights(path, options.Force, progress), contextTokens: options.ContextTokens, users: users}
	if m.weights == nil {
		return nil, errors.New("the weights did not load")
	}
	m.vocab = vocabulary{C.llama_model_get_vocab(m.weights)}
	m.batchTokens = max(workload.BatchTokens(int64(C.llama_model_n_params(m.weights)), threads), 2*users)

	params := C.llama_context_default_params()
	params.n_ctx, params.n_seq_max = C.uint32_t(m.contextTokens*users), C.uint32_t(users)
	params.n_batch, params.n_ubatch = C.uint32_t(m.batchTokens), C.uint32_t(m.batchTokens)
	params.n_threads, params.n_threads_batch = C.int32_t(threads), C.int32_t(threads)
	params.flash_attn_type = C.LLAMA_FLASH_ATTN_TYPE_DISABLED // slower on a CPU in this llama.cpp
	params.op_offload, params.swa_full = false, C.bool(m.contextTokens <= workload.WholeCacheTokens)
	C.shim_watch_decode(&params)
	if m.context = C.llama_init_from_model(m.weights, params); m.context == nil {
		m.free()
		return nil, errors.New("the context could not be made")
	}
	m.pool = C.shim_threadpool_new(C.int(threads))
	C.llama_attach_threadpool(m.context, m.pool, m.pool)

	// Touch every weight now, so that paging them in counts as load time.
	C.llama_set_warmup(m.context, true)
	err := m.decode([]int32{0})
	C.llama_set_warmup(m.context, false)
	if err != nil {
		m.free()
		return nil, err
	}
	m.keep(0)
	return m, nil
}

// loadWeights copies them into memory: a mapped file would stay there beside
// its repacked tensors, and count as free. fromDisk maps it and repacks nothing.
func loadWeights(path string, fromDisk bool, progress func(float64)) *C.struct_llama_model {
	params := C.llama_model_default_params()
	params.n_gpu_layers, params.use_mmap, params.use_extra_bufts = 0, C.bool(fromDisk), C.bool(!fromDisk)
	C.shim_watch_load(&params)
	loaded := make(chan *C.struct_llama_model)
	go withCString(path, func(cPath *C.char) { loaded <- C.llama_model_load_from_file(cPath, params) })
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case weights := <-loaded:
			return weights
		case <-ticker.C:
			progress(float64(C.shim_load_progress()))
		}
	}
}

func (m *model) chatTemplate() string {
	return C.GoString(C.llama_model_chat_template(m.weights, nil))
}

// batch is the tokens of one forward pass, at most batchTokens of them.
type batch []C.struct_shim_slot

// add appends tokens of one sequence, and asks for the logits of the last few.
func (b *batch) add(sequence, position int, tokens []int32, withLogits int) {
	for i, token := range tokens {
		*b = append(*b, C.struct_shim_slot{
			token: C.int32_t(token), position: C.int32_t(position + i), sequence: C.int32_t(sequence), wants_logits: i >= len(tokens)-withLogits,
		})
	}
}

func (m *model) evaluate(b batch) error {
	if status := C.shim_decode(m.context, &b[0], C.int32_t(len(b))); status != 0 {
		return fmt.Errorf("llama_decode returned %d", status)
	}
	return nil
}

// logits are those of one token of the latest batch, and last until the next.
func (m *model) logits(slot int) []float32 {
	return unsafe.Slice((*float32)(C.llama_get_logits_ith(m.context, C.int32_t(slot))), m.vocab.size())
}

// forget frees a sequence's part of the KV cache.
func (m *model) forget(sequence int) {
	C.llama_memory_seq_rm(C.llama_get_memory(m.context), C.int32_t(sequence), -1, -1)
}

// decode appends at most batchTokens tokens to the lone reply's cache.
func (m *model) decode(tokens []int32) error {
	var b batch
	b.add(0, len(m.cached), tokens, 1)
	if err := m.evaluate(b); err != nil {
		m.keep(len(m.cached))
		return err
	}
	m.cached = append(m.cached, tokens...)
	return nil
}

// reuse cuts the cache down to what it shares with the prompt, and returns its
// length. The prompt's last token is always left to evaluate, for its logits.
func (m *model) reuse(prompt []int32) int {
	shared := 0
	for shared < min(len(m.cached), len(prompt)-1) && m.cached[shared] == prompt[shared] {
		shared++
	}
	m.keep(shared)
	return len(m.cached)
}

// keep drops all but the first count cached tokens. Recurrent models cannot
// roll back, nor can a sliding window beyond what it still holds, and they lose everything.
func (m *model) keep(count int) {
	memory := C.llama_get_memory(m.context)
	window, oldest := int(C.llama_model_n_swa(m.weights)), int(C.llama_memory_seq_pos_min(memory, 0))
	if count == 0 || window > 0 && oldest > max(count-window+1, 0) || !C.llama_memory_seq_rm(memory, 0, C.int32_t(count), -1) {
		C.llama_memory_clear(memory, false)
		count = 0
	}
	m.cached = slices.Delete(m.cached, count, len(m.cached))
}

func (m *model) free() {
	C.llama_free(m.context)
	if m.pool != nil {
		C.shim_threadpool_free(m.pool)
	}
	C.llama_model_free(m.weights)
}
