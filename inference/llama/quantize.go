package llama

// #include "shim.h"
import "C"

import "errors"

// Quantize writes source to target in the given GGUF file type.
func (*Engine) Quantize(source, target string, fileType int) error {
	start()
	params := C.llama_model_quantize_default_params()
	params.ftype = C.enum_llama_ftype(fileType)
	params.allow_requantize = true
	var status C.uint32_t
	withCString(source, func(cSource *C.char) {
		withCString(target, func(cTarget *C.char) { status = C.llama_model_quantize(cSource, cTarget, &params) })
	})
	if status != 0 {
		return errors.New("quantizing failed")
	}
	return nil
}
