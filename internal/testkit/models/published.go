package models

import (
	"cmp"
	"slices"
)

// Cut makes a model small enough to run in a test. A zero keeps what was published.
type Cut struct {
	Layers              int
	Experts, Vocabulary int64
}

func (c Cut) begin(name, architecture string, layers int, width, vocabulary, contextTokens int64) (*Model, []block) {
	layers = cmp.Or(c.Layers, layers)
	m := newModel(name, architecture, layers, width, cmp.Or(c.Vocabulary, vocabulary), contextTokens)
	blocks := make([]block, layers)
	for number := range blocks {
		blocks[number] = block{m, number}
	}
	return m, blocks
}

func heads(all, kv, size int64) numbers {
	return numbers{"attention.head_count": all, "attention.head_count_kv": kv, "attention.key_length": size, "attention.value_length": size}
}

func experts(count, used, inner int64) numbers {
	return numbers{"expert_count": count, "expert_used_count": used, "expert_feed_forward_length": inner}
}

func stateSpace(groups, heads int64) numbers {
	return numbers{"ssm.conv_kernel": 4, "ssm.state_size": 128, "ssm.inner_size": 4096, "ssm.group_count": groups, "ssm.time_step_rank": heads}
}

// Gemma3 is the 4B: sliding windows, and a large table that is the output layer too.
func (c Cut) Gemma3() *Model {
	m, blocks := c.begin("Gemma 3 4B", "gemma3", 34, 2560, 262144, 131072)
	m.set(heads(8, 4, 256))
	m.set(numbers{"feed_forward_length": 10240, "attention.sliding_window": 1024})
	m.add("output_norm.weight", m.width)
	for _, b := range blocks {
		b.gemma(8, 4, 256)
	}
	return m
}

func (b block) gemma(heads, kvHeads, headSize int64) {
	b.norms(b.width, "attn_norm", "post_attention_norm", "ffn_norm", "post_ffw_norm")
	b.norms(headSize, "attn_q_norm", "attn_k_norm")
	b.attention(heads*headSize, kvHeads*headSize, heads*headSize)
	b.feedForward("", b.Shape.Numbers["feed_forward_length"][0])
}

// Gemma4 is the 12B, whose sliding layers have more and smaller heads than the others.
func (c Cut) Gemma4() *Model {
	m, blocks := c.begin("Gemma 4 12B", "gemma4", 48, 3840, 262144, 262144)
	m.set(numbers{"feed_forward_length": 15360, "attention.sliding_window": 1024, "attention.shared_kv_layers": 0, "embedding_length_per_layer_input": 0})
	m.gemma4(blocks, 16, 8, 1)
	return m
}

// Gemma4E4B has 18 layers that share a cache, and a table of embeddings for each layer.
func (c Cut) Gemma4E4B() *Model {
	const perLayer = 256
	m, blocks := c.begin("Gemma 4 E4B", "gemma4", 42, 2560, 262144, 131072)
	m.set(numbers{"feed_forward_length": 10240, "attention.sliding_window": 512, "attention.shared_kv_layers": 18, "embedding_length_per_layer_input": perLayer})
	m.gemma4(blocks, 8, 2, 2)
	m.add("per_layer_token_embd.weight", perLayer*int64(len(blocks)), m.vocabulary)
	m.add("per_layer_model_proj.weight", m.width, perLayer*int64(len(blocks)))
	m.add("per_layer_proj_norm.weight", perLayer)
	for _, b := range blocks {
		b.weight("inp_gate", m.width, perLayer)
		b.weight("proj", perLayer, m.width)
		b.norms(m.width, "post_norm")
	}
	return m
}

func (m *Model) gemma4(blocks []block, heads, slidingKVHeads, fullKVHeads int64) {
	m.set(numbers{
		"attention.head_count": heads, "attention.key_length": 512, "attention.value_length": 512, "rope.dimension_count": 512,
		"attention.key_length_swa": 256, "attention.value_length_swa": 256, "rope.dimension_count_swa": 256,
	})
	m.add("output_norm.weight", m.width)
	m.add("rope_freqs.weight", 256)
	for _, b := range blocks {
		slides := b.number%6 != 5
		kvHeads, headSize := fullKVHeads, int64(512)
		if slides {
			kvHeads, headSize = slidingKVHeads, 256
		}
		m.pushFlag("attention.sliding_window_pattern", slides)
		m.push("attention.head_count_kv", kvHeads)
		b.gemma(heads, kvHeads, headSize)
	}
}

// GPTOSS is the 20b: experts with biases, and a short window on every second layer.
func (c Cut) GPTOSS() *Model {
	m, blocks := c.begin("gpt-oss-20b", "gpt-oss", 24, 2880, 201088, 131072)
	m.gptOSS(blocks, 64, cmp.Or(c.Experts, 32))
	return m
}

func (m *Model) gptOSS(blocks []block, queryHeads, expertCount int64) {
	const kvHeads, headSize = 8, 64
	m.set(heads(queryHeads, kvHeads, headSize))
	m.set(experts(expertCount, 4, m.width))
	m.set(numbers{"feed_forward_length": m.width, "attention.sliding_window": 128})
	m.addOutput()
	for _, b := range blocks {
		b.norms(m.width, "attn_norm", "post_attention_norm")
		b.attention(queryHeads*headSize, kvHeads*headSize, queryHeads*headSize)
		b.weight("attn_sinks", queryHeads)
		b.experts(m.width, expertCount)
		b.tensor("attn_q.bias", queryHeads*headSize)
		b.tensor("attn_k.bias", kvHeads*headSize)
		b.tensor("attn_v.bias", kvHeads*headSize)
		b.tensor("attn_output.bias", m.width)
		b.tensor("ffn_gate_inp.bias", expertCount)
		for _, part := range []string{"gate", "up", "down"} {
			b.tensor("ffn_"+part+"_exps.bias", m.width, expertCount)
		}
	}
}

// GLM47Flash has multi-head latent attention, and the architecture deepseek2.
func (c Cut) GLM47Flash() *Model {
	count := cmp.Or(c.Experts, 64)
	m, blocks := c.begin("GLM-4.7-Flash", "deepseek2", 47, 2048, 154880, 202752)
	m.set(experts(count, 4, 1536))
	m.set(numbers{
		"attention.head_count": 20, "attention.head_count_kv": 1, "attention.key_length": 576, "attention.value_length": 512,
		"attention.key_length_mla": 256, "attention.value_length_mla": 256, "attention.q_lora_rank": 768, "attention.kv_lora_rank": 512,
		"rope.dimension_count": 64, "feed_forward_length": 10240, "leading_dense_block_count": 1, "expert_shared_count": 1,
	})
	m.keys["expert_weights_scale"] = float32(1.8)
	m.addOutput()
	for _, b := range blocks {
		b.norms(m.width, "attn_norm", "ffn_norm")
		b.norms(768, "attn_q_a_norm")
		b.norms(512, "attn_kv_a_norm")
		b.weight("attn_q_a", m.width, 768)
		b.weight("attn_q_b", 768, 20*256)
		b.weight("attn_kv_a_mqa", m.width, 576)
		b.weight("attn_k_b", 192, 512, 20)
		b.weight("attn_v_b", 512, 256, 20)
		b.weight("attn_output", 20*256, m.width)
		b.glmFeedForward(10240, 1536, count)
	}
	return m
}

func (b block) glmFeedForward(dense, inner, count int64) {
	if b.number == 0 {
		b.feedForward("", dense)
		return
	}
	b.experts(inner, count)
	b.tensor("exp_probs_b.bias", count)
	b.feedForward("_shexp", inner)
}

// GLM45Air is published with one prediction layer, and also found with none.
func (c Cut) GLM45Air(predictionLayers int) *Model {
	m, blocks := c.begin("GLM-4.5-Air", "glm4moe", 46+predictionLayers, 4096, 151552, 131072)
	m.set(heads(96, 8, 128))
	m.set(experts(128, 8, 1408))
	m.set(numbers{
		"feed_forward_length": 10944, "leading_dense_block_count": 1, "expert_shared_count": 1,
		"rope.dimension_count": 64, "nextn_predict_layers": int64(predictionLayers),
	})
	m.addOutput()
	for _, b := range blocks {
		b.norms(m.width, "attn_norm", "post_attention_norm")
		b.attention(96*128, 8*128, 96*128)
		b.glmFeedForward(10944, 1408, 128)
		if b.number >= len(blocks)-predictionLayers {
			b.predictionHead()
		}
	}
	return m
}

// Qwen35 is the 4B: three layers of gated delta nets to each one of attention.
func (c Cut) Qwen35(predictionLayers int) *Model {
	m, blocks := c.begin("Qwen3.5-4B", "qwen35", 32+predictionLayers, 2560, 248320, 262144)
	m.set(numbers{"feed_forward_length": 9216, "nextn_predict_layers": int64(predictionLayers)})
	m.add("output_norm.weight", m.width)
	m.deltaNets(blocks, 4, predictionLayers)
	for _, b := range blocks {
		b.feedForward("", 9216)
	}
	return m
}

// Qwen35MoE is Qwen3.6-35B-A3B.
func (c Cut) Qwen35MoE(predictionLayers int) *Model {
	m, blocks := c.begin("Qwen3.6-35B-A3B", "qwen35moe", 40+predictionLayers, 2048, 248320, 262144)
	m.set(numbers{"nextn_predict_layers": int64(predictionLayers)})
	m.deltaNets(blocks, 2, predictionLayers)
	m.qwenExperts(blocks, cmp.Or(c.Experts, 256), 8)
	return m
}

// Qwen3Next is Qwen3-Coder-Next.
func (c Cut) Qwen3Next() *Model {
	m, blocks := c.begin("Qwen3-Coder-Next", "qwen3next", 48, 2048, 151936, 262144)
	m.set(numbers{"feed_forward_length": 5120})
	m.deltaNets(blocks, 2, 0)
	m.qwenExperts(blocks, cmp.Or(c.Experts, 512), 10)
	return m
}

func (m *Model) deltaNets(blocks []block, kvHeads int64, predictionLayers int) {
	m.set(heads(16, kvHeads, 256))
	m.set(stateSpace(16, 32))
	m.set(numbers{"full_attention_interval": 4, "rope.dimension_count": 64})
	m.keys["rope.dimension_sections"] = []int32{11, 11, 10, 0}
	for _, b := range blocks {
		b.norms(m.width, "attn_norm", "post_attention_norm")
		predicts := b.number >= len(blocks)-predictionLayers
		if predicts {
			b.predictionHead()
		}
		if predicts || b.number%4 == 3 {
			b.attention(2*16*256, kvHeads*256, 16*256)
			b.norms(256, "attn_q_norm", "attn_k_norm")
		} else {
			b.deltaNet()
		}
	}
}

func (b block) deltaNet() {
	if b.Shape.Architecture == "qwen3next" {
		b.weight("ssm_in", b.width, 8192+4096)
		b.weight("ssm_ba", b.width, 64)
	} else {
		b.weight("attn_qkv", b.width, 8192)
		b.weight("attn_gate", b.width, 4096)
		b.weight("ssm_alpha", b.width, 32)
		b.weight("ssm_beta", b.width, 32)
	}
	b.weight("ssm_conv1d", 4, 8192)
	b.tensor("ssm_dt.bias", 32)
	b.tensor("ssm_a", 32)
	b.weight("ssm_norm", 128)
	b.weight("ssm_out", 4096, b.width)
}

func (m *Model) qwenExperts(blocks []block, count, used int64) {
	m.set(experts(count, used, 512))
	m.set(numbers{"expert_shared_feed_forward_length": 512})
	m.addOutput()
	for _, b := range blocks {
		b.experts(512, count)
		b.weight("ffn_gate_inp_shexp", m.width)
		b.feedForward("_shexp", 512)
	}
}

// LFM2 is the 1.2B, which has short convolutions in most layers.
func (c Cut) LFM2() *Model {
	m, blocks := c.begin("LFM2-1.2B", "lfm2", 16, 2048, 65536, 128000)
	m.set(numbers{"attention.head_count": 32, "feed_forward_length": 8192, "shortconv.l_cache": 3})
	m.add("token_embd_norm.weight", m.width)
	for _, b := range blocks {
		b.norms(m.width, "attn_norm", "ffn_norm")
		b.feedForward("", 8192)
		if slices.Contains([]int{2, 5, 8, 10, 12, 14}, b.number) {
			m.push("attention.head_count_kv", 8)
			b.attention(m.width, 8*64, m.width)
			b.norms(64, "attn_q_norm", "attn_k_norm")
			continue
		}
		m.push("attention.head_count_kv", 0)
		b.weight("shortconv.conv", 3, m.width)
		b.weight("shortconv.in_proj", m.width, 3*m.width)
		b.weight("shortconv.out_proj", m.width, m.width)
	}
	return m
}

// Nemotron is the 30B-A3B. Each layer is one of Mamba 2, experts or attention.
func (c Cut) Nemotron() *Model {
	const pattern = "MEMEM*EMEMEM*EMEMEM*EMEMEM*EMEMEM*EMEMEMEM*EMEMEMEME"
	count := cmp.Or(c.Experts, 128)
	m, blocks := c.begin("Nemotron 30B-A3B", "nemotron_h_moe", len(pattern), 2688, 131072, 262144)
	m.set(numbers{"attention.head_count": 32, "attention.key_length": 128, "attention.value_length": 128, "expert_shared_feed_forward_length": 3712})
	m.set(experts(count, 6, 1856))
	m.set(stateSpace(8, 64))
	m.addOutput()
	for _, b := range blocks {
		var kvHeads, feedForward int64
		b.norms(m.width, "attn_norm")
		switch pattern[b.number] {
		case 'M':
			b.mamba()
		case '*':
			kvHeads = 2
			b.attention(4096, 256, 4096)
		default:
			feedForward = 1856
			b.weight("ffn_gate_inp", m.width, count)
			b.tensor("exp_probs_b.bias", count)
			b.weight("ffn_up_exps", m.width, 1856, count)
			b.weight("ffn_down_exps", 1856, m.width, count)
			b.weight("ffn_up_shexp", m.width, 3712)
			b.weight("ffn_down_shexp", 3712, m.width)
		}
		m.push("attention.head_count_kv", kvHeads)
		m.push("feed_forward_length", feedForward)
	}
	return m
}

func (b block) mamba() {
	const channels = 4096 + 2*8*128
	b.weight("ssm_in", b.width, 4096+channels+64)
	b.weight("ssm_conv1d", 4, channels)
	b.tensor("ssm_conv1d.bias", channels)
	b.tensor("ssm_dt.bias", 64)
	b.tensor("ssm_a", 1, 64)
	b.tensor("ssm_d", 1, 64)
	b.weight("ssm_norm", 512, 8)
	b.weight("ssm_out", 4096, b.width)
}

// Published has every model at its full size.
func Published() []*Model {
	var whole Cut
	return []*Model{
		whole.Qwen35(0), whole.Qwen35MoE(1), whole.Qwen3Next(), whole.Gemma3(), whole.Gemma4(), whole.Gemma4E4B(),
		whole.GPTOSS(), whole.GLM47Flash(), whole.GLM45Air(1), whole.LFM2(), whole.Nemotron(),
	}
}
