package app

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// ManageMemory fits the collector to the container and to the heap, until ctx
// ends. GOMEMLIMIT and GOGC each win if they are set. It acts on the whole process.
func ManageMemory(ctx context.Context, log *slog.Logger) {
	// The rest is for what Go does not count: the program itself, SQLite and exec plugins.
	const shareOfContainer = 0.85
	_, err := memlimit.Set(memlimit.WithRatio(shareOfContainer))
	if err != nil && !errors.Is(err, memlimit.ErrNoCgroup) && !errors.Is(err, memlimit.ErrCgroupsNotSupported) {
		log.Warn("the container's memory limit cannot be read; set GOMEMLIMIT", "error", err)
	}
	if limit := debug.SetMemoryLimit(-1); limit != math.MaxInt64 {
		log.Info("memory is limited", "bytes", limit)
	}
	if os.Getenv("GOGC") == "" {
		followHeap(ctx, defaultGCPercent)
	}
}

const defaultGCPercent = 100

// gcPercent says how much garbage may gather beside a live heap. A small heap may
// double, as is Go's default, and a large one may grow by a quarter.
func gcPercent(live uint64) int {
	const allowance, least = 24 << 20, 25
	return int(min(max(100*allowance/max(live, 1), least), defaultGCPercent))
}

// followHeap sets the percentage anew after each collection.
func followHeap(ctx context.Context, current int) {
	// This is garbage from the start, so the next collection runs its cleanup.
	runtime.AddCleanup(new(*byte), func(struct{}) {
		if ctx.Err() != nil {
			debug.SetGCPercent(defaultGCPercent)
			return
		}
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		percent := gcPercent(live[0].Value.Uint64())
		if percent != current {
			debug.SetGCPercent(percent)
		}
		followHeap(ctx, percent)
	}, struct{}{})
}
