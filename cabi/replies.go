package main

/*
#include <stdlib.h>
#include "glue.h"
*/
import "C"

import (
	"runtime"
	"unsafe"

	"github.com/pinfold-dev/pinfold/internal/buffers"
	"github.com/pinfold-dev/pinfold/internal/dispatch"
)

// longestCopied is the most of a body that goes into C memory. A longer one is
// lent where it lies, since malloc would give it fresh pages.
const longestCopied = 32 << 10

// lentBody is Go memory that C may use until pinfold_free.
type lentBody struct {
	data   []byte
	pinner runtime.Pinner
}

var lentBodies handleTable[lentBody]

// handOut fills out with a block of C memory: the handle of a lent body or
// zero, the JSON, and the body unless it is lent.
func handOut(reply dispatch.Reply, out *C.pinfold_reply) {
	jsonLen, bodyLen := len(reply.JSON), reply.BodySize()
	const header = int(unsafe.Sizeof(C.pinfold_glue_loan(0)))
	size, lends := header+jsonLen+1, bodyLen > longestCopied
	if !lends {
		size += bodyLen + 1
	}
	start := C.malloc(C.size_t(size))
	block := append(append(unsafe.Slice((*byte)(start), size)[:header], reply.JSON...), 0)

	var body []byte
	var handle uint64
	if lends {
		lent := &lentBody{data: reply.TakeBody([]byte{0})}
		lent.pinner.Pin(&lent.data[0])
		body, handle = lent.data, lentBodies.add(lent)
	} else {
		body = block[len(block):]
		for _, part := range reply.Body {
			body = append(body, part...)
		}
		body = append(body, 0)
		reply.Recycle()
	}
	*(*C.pinfold_glue_loan)(start) = C.pinfold_glue_loan(handle)
	out.json, out.json_len = (*C.char)(unsafe.Pointer(&block[header])), C.size_t(jsonLen)
	out.body, out.body_len = (*C.uint8_t)(&body[0]), C.size_t(bodyLen)
}

//export pinfold_go_return_body
func pinfold_go_return_body(handle C.pinfold_glue_loan) {
	if lent := lentBodies.remove(uint64(handle)); lent != nil {
		lent.pinner.Unpin()
		buffers.Put(lent.data)
	}
}
