package service

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/wasmhost"
)

func TestOtherRequestsCannotCrowdOutALaunch(t *testing.T) {
	var queue eventQueue
	for range maxQueuedBytes/bytesPerEvent + 1 {
		queue.add(wasmhost.Event{Op: "run"})
	}
	launch := wasmhost.Event{Op: "run", Allowed: true}
	queue.add(launch)
	events, dropped := queue.take()
	require.Equal(t, launch, events[len(events)-1])
	require.Equal(t, 1, dropped)
}
