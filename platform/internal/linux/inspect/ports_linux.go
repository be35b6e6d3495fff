package inspect

import (
	"bufio"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/linux/procfs"
)

// Ports lists, in order, the TCP ports on which the processes below the keeper listen.
func Ports(keeper int) (ports []int) {
	type table struct{ network, name string }
	// Sockets go by inode. A table is read through one process of its network namespace.
	sockets, paths := map[string]bool{}, map[table]string{}
	for p := range procfs.Descendants(keeper) {
		dir := procfs.Dir(p.PID)
		network := sync.OnceValues(func() (string, error) { return os.Readlink(dir + "/ns/net") })
		for _, fd := range procfs.Numbers(dir + "/fd") {
			path := dir + "/fd/" + strconv.Itoa(fd)
			target, _ := os.Readlink(path)
			if inode, ok := strings.CutPrefix(target, "socket:["); ok {
				sockets[strings.TrimSuffix(inode, "]")] = true
				for _, name := range tablesFor(path) {
					namespace, _ := network()
					paths[table{namespace, name}] = dir + "/net/" + name
				}
			}
		}
	}
	for _, path := range paths {
		ports = appendListening(ports, path, sockets)
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// tablesFor names the tables that may list a socket. Reading one takes
// milliseconds, which a job with only Unix sockets is spared.
func tablesFor(socket string) []string {
	var space [32]byte
	n, err := unix.Getxattr(socket, "system.sockprotoname", space[:])
	switch protocol := unix.ByteSliceToString(space[:max(n, 0)]); {
	case err != nil: // gVisor
		return []string{"tcp", "tcp6"}
	case strings.HasSuffix(protocol, "TCP"): // Go listens with MPTCP
		return []string{"tcp"}
	case strings.HasSuffix(protocol, "TCPv6"):
		return []string{"tcp6"}
	}
	return nil
}

// appendListening adds the ports of a table's listening sockets that are among those given.
func appendListening(ports []int, table string, sockets map[string]bool) []int {
	file, err := os.Open(table)
	if err != nil {
		return ports
	}
	defer file.Close()
	const address, state, inode, listening = 1, 3, 9, "0A"
	for lines := bufio.NewScanner(file); lines.Scan(); {
		fields := strings.Fields(lines.Text())
		if len(fields) <= inode || fields[state] != listening || !sockets[fields[inode]] {
			continue
		}
		_, hex, _ := strings.Cut(fields[address], ":")
		if port, err := strconv.ParseUint(hex, 16, 16); err == nil {
			ports = append(ports, int(port))
		}
	}
	return ports
}
