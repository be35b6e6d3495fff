package inspect

import (
	"bufio"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/pinfold-dev/pinfold/platform/internal/linux/procfs"
)

// Ports lists, in order, the TCP ports on which the processes below the keeper listen.
func Ports(keeper int) (ports []int) {
	// Sockets go by inode, and each network namespace by a process in it.
	sockets, networks := map[string]bool{}, map[string]string{}
	for p := range procfs.Descendants(keeper) {
		dir, before := procfs.Dir(p.PID), len(sockets)
		for _, fd := range procfs.Numbers(dir + "/fd") {
			target, _ := os.Readlink(dir + "/fd/" + strconv.Itoa(fd))
			if inode, ok := strings.CutPrefix(target, "socket:["); ok {
				sockets[strings.TrimSuffix(inode, "]")] = true
			}
		}
		if len(sockets) > before {
			if network, _ := os.Readlink(dir + "/ns/net"); networks[network] == "" {
				networks[network] = dir
			}
		}
	}
	for _, dir := range networks {
		ports = appendListening(appendListening(ports, dir+"/net/tcp", sockets), dir+"/net/tcp6", sockets)
	}
	slices.Sort(ports)
	return slices.Compact(ports)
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
