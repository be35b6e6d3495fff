package main

/*
#include <stdlib.h>
#include "glue.h"
*/
import "C"

import (
	"encoding/binary"
	"runtime"
	"unsafe"

	"github.com/pinfold-dev/pinfold/internal/buffers"
	"github.com/pinfold-dev/pinfold/internal/protocol"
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

// handOut fills out with one block. The handle of a lent block, or else zero,
// lies just before the JSON. C's memory starts with that, and Go's with the body.
func handOut(reply protocol.Reply, out *C.pinfold_reply) {
	const handleSize = int(unsafe.Sizeof(C.pinfold_glue_loan(0)))
	jsonLen, bodyLen := len(reply.JSON), reply.BodySize()
	size := handleSize + jsonLen + 1 + bodyLen + 1
	appendJSON := func(block []byte, handle uint64) []byte {
		return append(append(binary.NativeEndian.AppendUint64(block, handle), reply.JSON...), 0)
	}
	var json, body *byte
	if bodyLen > longestCopied {
		lent := &lentBody{data: reply.TakeBody(size)}
		lent.pinner.Pin(&lent.data[0])
		block := appendJSON(append(lent.data, 0), lentBodies.add(lent))
		body, json = &block[0], &block[bodyLen+1+handleSize]
	} else {
		block := appendJSON(unsafe.Slice((*byte)(C.malloc(C.size_t(size))), size)[:0], 0)
		block = append(reply.AppendBody(block), 0)
		json, body = &block[handleSize], &block[handleSize+jsonLen+1]
	}
	out.json, out.json_len = (*C.char)(unsafe.Pointer(json)), C.size_t(jsonLen)
	out.body, out.body_len = (*C.uint8_t)(body), C.size_t(bodyLen)
}

//export pinfold_go_return_body
func pinfold_go_return_body(handle C.pinfold_glue_loan) {
	if lent := lentBodies.remove(uint64(handle)); lent != nil {
		lent.pinner.Unpin()
		buffers.Put(lent.data)
	}
}
