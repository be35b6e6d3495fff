package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/internal/protocol"
	"github.com/pinfold-dev/pinfold/internal/service"
	"github.com/pinfold-dev/pinfold/platform"
)

// flushPatience is how long an ending server waits for its client to take the
// last replies.
const flushPatience = time.Second

// deathPatience is how long a death may show after the request that it cut off.
var deathPatience = 250 * time.Millisecond

func serveCommand() *cobra.Command {
	var hostPID int
	var hostStdio []int
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Speak pinfold's protocol on stdin and stdout, for any language",
		Long:  "Speaks the protocol of docs/protocol.md on stdin and stdout. The end of stdin ends every job.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			stdio, err := hostFiles(hostStdio)
			if err != nil {
				return err
			}
			host, err := platform.WatchHost(hostPID, stdio)
			if err != nil {
				return err
			}
			return serve(cmd.Context(), host)
		},
	}
	cmd.Flags().IntVar(&hostPID, "host-pid", 0, "the client's `pid`: its death ends the server")
	cmd.Flags().IntSliceVar(&hostStdio, "host-stdio", nil, "the `descriptors` that are the client's 0, 1 and 2, with -1 for none")
	return cmd
}

func hostFiles(fds []int) (files [3]*os.File, err error) {
	if fds == nil {
		return [3]*os.File{2: os.Stderr}, nil
	}
	if len(fds) != len(files) {
		return files, errors.New("--host-stdio takes three descriptors")
	}
	for i, fd := range fds {
		switch {
		case fd < 0:
		case fd < 2:
			return files, fmt.Errorf("--host-stdio can't name descriptor %d, which carries the protocol", fd)
		case fd == 2:
			files[i] = os.Stderr
		default:
			files[i] = os.NewFile(uintptr(fd), "host")
			if _, err := files[i].Stat(); err != nil {
				return files, fmt.Errorf("--host-stdio names descriptor %d, which is not open", fd)
			}
		}
	}
	return files, nil
}

func serve(ctx context.Context, host *platform.RemoteHost) (err error) {
	holdSIGPIPE()
	ctx, stop := signal.NotifyContext(ctx, stopSignals()...)
	defer stop()

	session := service.NewSession(protocol.Config{Host: engine.Host{Remote: host}})
	replies := service.NewReplyWriter(os.Stdout)
	ended := make(chan error, 1)
	go func() { ended <- service.ReadRequests(os.Stdin, session, replies.Write) }()
	select {
	case err = <-ended:
	case <-host.Gone():
	case <-ctx.Done():
	}
	session.Close()
	replies.Flush(flushPatience)
	if err == nil || clientLeft(host, err) {
		return nil
	}
	return err
}

// clientLeft says whether err only shows that the client has gone. That is no
// fault to print on the stderr that it leaves behind.
func clientLeft(host *platform.RemoteHost, err error) bool {
	// This is how a socket ends that was closed with replies unread.
	if errors.Is(err, syscall.ECONNRESET) {
		return true
	}
	select {
	case <-host.Gone():
		return true
	case <-time.After(deathPatience):
		return false
	}
}
