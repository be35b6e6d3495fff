package pinfold

import (
	"runtime"
	"unsafe"
)

//go:wasmimport pinfold_v1 request
//go:noescape
func hostRequest(json unsafe.Pointer, jsonSize uint32, body unsafe.Pointer, bodySize uint32) uint64

//go:wasmimport pinfold_v1 read
//go:noescape
func hostRead(first, second unsafe.Pointer)

//go:wasmimport pinfold_v1 answer
//go:noescape
func hostAnswer(data unsafe.Pointer, size uint32)

//go:wasmexport pinfold_abi_version
func abiVersion() uint32 { return 1 }

//go:wasmexport pinfold_describe
func exportDescribe() uint32 { return answer(describe()) }

//go:wasmexport pinfold_call
func exportCall(nameSize, argumentsSize uint32) uint32 {
	name, arguments := read(nameSize, argumentsSize)
	return answer(call(string(name), arguments))
}

// Exchange sends one request of the protocol exactly as given, and waits for
// its reply. Most plugins want Run, Start or Request.
func Exchange(json, body []byte) (replyJSON, replyBody []byte) {
	sizes := hostRequest(address(json), uint32(len(json)), address(body), uint32(len(body)))
	return read(uint32(sizes>>32), uint32(sizes))
}

func read(firstSize, secondSize uint32) (first, second []byte) {
	both := make([]byte, firstSize+secondSize)
	first, second = both[:firstSize:firstSize], both[firstSize:]
	hostRead(address(first), address(second))
	runtime.KeepAlive(both)
	return first, second
}

func answer(data []byte, err error) uint32 {
	if err != nil {
		data = []byte(err.Error())
	}
	hostAnswer(address(data), uint32(len(data)))
	return statusOf(err)
}

func address(data []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(data)) }
