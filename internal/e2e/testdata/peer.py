"""Times two turns on llama.cpp's C API, with its default settings, and prints JSON.

The job comes as JSON on standard input. Python runs only between the calls, and
its own memory is left out, so the figures are llama.cpp's and not the binding's.
"""

import json
import sys
import time

import llama_cpp as c


def peak_bytes() -> int:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))


def decode(tokens: list[int]) -> None:
    batch = (c.llama_token * len(tokens))(*tokens)
    if c.llama_decode(context, c.llama_batch_get_one(batch, len(tokens))) != 0:
        sys.exit("llama_decode failed")


def tokenize(text: str) -> list[int]:
    data = text.encode()
    tokens = (c.llama_token * len(data))()
    return tokens[: c.llama_tokenize(c.llama_model_get_vocab(model), data, len(data), tokens, len(data), False, True)]


def first_token(text: str, cached: int) -> tuple[int, float]:
    began = time.perf_counter()
    c.llama_memory_seq_rm(c.llama_get_memory(context), 0, cached, -1)
    decode(tokenize(text)[cached:])
    return c.llama_sampler_sample(sampler, context, -1), time.perf_counter() - began


job = json.load(sys.stdin)
python_bytes, start = peak_bytes(), time.perf_counter()
c.llama_backend_init()
model = c.llama_model_load_from_file(job["Path"].encode(), c.llama_model_default_params())
params = c.llama_context_default_params()
params.n_ctx, params.n_threads, params.n_threads_batch = job["Context"], job["Threads"], job["Threads"]
context = c.llama_init_from_model(model, params)
decode([0])  # llama.cpp's own programs warm up too
load = time.perf_counter() - start

sampler = c.llama_sampler_chain_init(c.llama_sampler_chain_default_params())
c.llama_sampler_chain_add(sampler, c.llama_sampler_init_greedy())
token, first = first_token(job["First"], 0)
start = time.perf_counter()
for _ in range(job["Reply"] - 1):
    decode([token])
    token = c.llama_sampler_sample(sampler, context, -1)
speed = (job["Reply"] - 1) / (time.perf_counter() - start)
prompt = len(tokenize(job["First"]))
_, second = first_token(job["Second"], prompt)
json.dump(
    {"Speed": speed, "PromptSpeed": prompt / first, "FirstTurn": first, "SecondTurn": second, "Load": load,
     "PeakBytes": peak_bytes() - python_bytes, "PromptTokens": prompt},
    sys.stdout,
)
