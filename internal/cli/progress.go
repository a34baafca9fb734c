package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// progress shows one account's wait for stability: on a terminal as a block that
// is redrawn, and elsewhere as a line for each change.
type progress struct {
	out     *output
	account string
	start   time.Time
	// size is nil unless the output is a terminal.
	size func() (width, height int)
	// stop erases the block. Nothing else may print before it is called.
	stop func()

	mu      sync.Mutex
	pending []spinnaker.Manifest
	stable  int
	drawn   int
}

// startProgress draws a block only for an account that has the output to itself.
func startProgress(out *output, account string, alone bool) *progress {
	p := &progress{out: out, account: account, start: time.Now(), stop: func() {}}
	file, isFile := out.prose().(*os.File)
	if !alone || !isFile || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return p
	}
	p.size = func() (int, int) {
		width, height, _ := term.GetSize(int(file.Fd()))
		return cmp.Or(width, 80), cmp.Or(height, 24)
	}
	done, ticker := make(chan struct{}), time.NewTicker(time.Second/4)
	go func() {
		for {
			select {
			case <-ticker.C:
				p.draw(p.block())
			case <-done:
				return
			}
		}
	}()
	p.stop = func() {
		ticker.Stop()
		done <- struct{}{}
		p.draw(nil)
	}
	return p
}

func (p *progress) observe(m spinnaker.Manifest) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var before spinnaker.Manifest
	at := slices.IndexFunc(p.pending, func(other spinnaker.Manifest) bool {
		return other.Name == m.Name && other.Location == m.Location
	})
	if at >= 0 {
		before = p.pending[at]
	}
	switch {
	case m.Status.Failed.State:
		// The error that ends the wait says it all.
		return
	case m.Status.Stable.State && at >= 0:
		p.stable++
		p.pending = slices.Delete(p.pending, at, at+1)
	case m.Status.Stable.State:
		p.stable++
		return
	case at >= 0:
		p.pending[at] = m
	default:
		p.pending = append(p.pending, m)
	}
	if p.size != nil {
		return
	}
	if m.Status.Stable.State {
		p.out.line("%s: %s is stable", p.account, m.Name)
	} else if at < 0 || before.Status.Stable != m.Status.Stable {
		p.out.line("%s: %s: %s", p.account, m.Name, m.Status.Stable.Message)
	}
	for _, warning := range m.Warnings {
		if !slices.Contains(before.Warnings, warning) {
			p.out.line("%s: %s: %s", p.account, m.Name, warning)
		}
	}
}

// block returns lines that fit the terminal, since one that wrapped or scrolled
// away could not be erased.
func (p *progress) block() (lines []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	width, height := p.size()
	add := func(indent, text string) {
		for part := range slices.Chunk([]rune(printable(text)), max(1, width-1-len(indent))) {
			lines = append(lines, indent+string(part))
		}
	}
	add("", fmt.Sprintf("%s: %d of %d stable, %s",
		p.account, p.stable, p.stable+len(p.pending), time.Since(p.start).Truncate(time.Second)))
	for _, m := range p.pending {
		add("  ", m.Name+": "+m.Status.Stable.Message)
		for _, warning := range m.Warnings {
			add("    ", warning)
		}
	}
	return lines[:min(len(lines), max(1, height-2))]
}

func (p *progress) draw(lines []string) {
	var text strings.Builder
	if p.drawn > 0 {
		// Up to the block's first line, then erase from there down.
		fmt.Fprintf(&text, "\r\x1b[%dA\x1b[J", p.drawn)
	}
	for _, line := range lines {
		text.WriteString(line + "\n")
	}
	p.drawn = len(lines)
	p.out.write(p.out.prose(), text.String())
}
