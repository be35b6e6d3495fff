package core

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALoanGivesItsInputWholeWheneverItIsRepaid(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	random := rand.New(source)
	for range 30 {
		want := make([]byte, random.IntN(5*loanPiece))
		_, _ = source.Read(want)
		owners := bytes.Clone(want)
		lent := &loan{rest: owners}
		pipe, command := io.Pipe()
		go func() {
			lent.writeTo(command)
			command.Close()
		}()

		early := make([]byte, random.IntN(len(want)+1))
		_, err := io.ReadFull(pipe, early)
		require.NoError(t, err)
		lent.repay()
		clear(owners)
		late, err := io.ReadAll(pipe)
		require.NoError(t, err)
		require.True(t, bytes.Equal(want, append(early, late...)))
	}
}
