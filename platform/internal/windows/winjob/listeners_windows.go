package winjob

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

var getExtendedTCPTable = windows.NewLazySystemDLL("iphlpapi.dll").NewProc("GetExtendedTcpTable")

// tcpRow gives the size and offsets of MIB_TCPROW_OWNER_PID or MIB_TCP6ROW_OWNER_PID.
type tcpRow struct{ family, size, port, pid int }

// Ports lists the TCP ports that members listen on, in order. Like Members, it
// may be called at any time.
func (j *Job) Ports() (ports []int) {
	pids := j.PIDs()
	if len(pids) == 0 || getExtendedTCPTable.Find() != nil {
		return nil
	}
	for _, layout := range []tcpRow{{windows.AF_INET, 24, 8, 20}, {windows.AF_INET6, 56, 20, 52}} {
		for row := range slices.Chunk(listeners(layout), layout.size) {
			if slices.Contains(pids, binary.LittleEndian.Uint32(row[layout.pid:])) {
				ports = append(ports, int(binary.BigEndian.Uint16(row[layout.port:])))
			}
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// listeners gives the rows of the machine's listening sockets, or none.
func listeners(layout tcpRow) []byte {
	const ownerPIDListener, header = 3, 4
	size := uint32(8 << 10)
	// The table may grow between two calls, and a call may fail while it changes.
	for range 8 {
		table := make([]byte, size)
		errno, _, _ := getExtendedTCPTable.Call(uintptr(unsafe.Pointer(&table[0])), uintptr(unsafe.Pointer(&size)),
			0, uintptr(layout.family), ownerPIDListener, 0)
		if uint32(errno) == 0 {
			return table[header:][:int(binary.LittleEndian.Uint32(table))*layout.size]
		}
		size = max(size+size/2, uint32(len(table)))
	}
	return nil
}
