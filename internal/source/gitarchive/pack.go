package gitarchive

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/clouddriver/clouddriver/internal/fault"
)

const (
	// bytesPerObject is roughly what the parser and the index keep for each.
	bytesPerObject = 400
	// maxExpansion bounds the work that a pack can cause, as a multiple of the
	// budget. Deltas can make a few kilobytes stand for terabytes.
	maxExpansion = 16
	cacheBytes   = 8 * cache.MiByte
)

// pack is a repository's objects, left compressed until they are read.
type pack struct {
	file *packfile.Packfile
	// objects gives each object's type and full size.
	objects map[plumbing.Hash]objectInfo
}

type objectInfo struct {
	kind plumbing.ObjectType
	size int64
}

func readPack(ctx context.Context, from io.Reader, held *lease) (*pack, error) {
	var data chunks
	size, err := data.fill(from, held)
	if err != nil {
		return nil, fmt.Errorf("receive the pack: %w", err)
	}
	select {
	case held.budget.indexing <- struct{}{}:
		defer func() { <-held.budget.indexing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := chargeForParsing(ctx, io.NewSectionReader(data, 0, size), held); err != nil {
		return nil, fmt.Errorf("read the pack: %w", err)
	}

	var indexer idxfile.Writer
	sizes := &sizeRecorder{stopped: ctx.Err, objects: map[plumbing.Hash]objectInfo{}}
	parser, err := packfile.NewParser(packfile.NewScanner(io.NewSectionReader(data, 0, size)), &indexer, sizes)
	if err != nil {
		return nil, err
	}
	if _, err := parser.Parse(); err != nil {
		return nil, fmt.Errorf("index the pack: %w", err)
	}
	index, err := indexer.Index()
	if err != nil {
		return nil, err
	}
	file := memoryFile{SectionReader: io.NewSectionReader(data, 0, size)}
	return &pack{packfile.NewPackfileWithCache(index, nil, file, cache.NewObjectLRU(cacheBytes), 0), sizes.objects}, nil
}

// chargeForParsing charges for what the parser will allocate, before it does: the parser
// believes whatever size an object claims.
func chargeForParsing(ctx context.Context, data io.Reader, held *lease) error {
	scanner := packfile.NewScanner(data)
	_, count, err := scanner.Header()
	if err != nil {
		return err
	}
	if err := held.take(int64(count) * bytesPerObject); err != nil {
		return err
	}
	limit := held.budget.limit
	var largest, total int64
	for range count {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return err
		}
		size := header.Length
		if size <= limit {
			var start prefix
			if _, _, err := scanner.NextObject(&start); err != nil {
				return err
			}
			if header.Type.IsDelta() {
				size = max(size, start.resultSize())
			}
		}
		if size > largest {
			if err := held.take(size - largest); err != nil {
				return err
			}
			largest = size
		}
		total += size
		if total > maxExpansion*limit {
			return fault.New(fault.TooLarge, "it unpacks to more than %d bytes", maxExpansion*limit)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// prefix keeps the start of what is written to it.
type prefix []byte

func (p *prefix) Write(data []byte) (int, error) {
	*p = append(*p, data[:min(len(data), 2*binary.MaxVarintLen64-len(*p))]...)
	return len(data), nil
}

// resultSize reads a delta's start: the size of its base, then of its result.
func (p *prefix) resultSize() int64 {
	r := bytes.NewReader(*p)
	_, errBase := binary.ReadUvarint(r)
	size, errResult := binary.ReadUvarint(r)
	if errBase != nil || errResult != nil || size > math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(size)
}

// sizeRecorder watches the parser, to learn each object's size and to stop it in time.
type sizeRecorder struct {
	stopped func() error
	objects map[plumbing.Hash]objectInfo
	next    objectInfo
}

func (*sizeRecorder) OnHeader(uint32) error        { return nil }
func (*sizeRecorder) OnFooter(plumbing.Hash) error { return nil }

func (s *sizeRecorder) OnInflatedObjectHeader(kind plumbing.ObjectType, size, _ int64) error {
	s.next = objectInfo{kind, size}
	return s.stopped()
}

func (s *sizeRecorder) OnInflatedObjectContent(hash plumbing.Hash, _ int64, _ uint32, _ []byte) error {
	s.objects[hash] = s.next
	return nil
}

// size fails unless the pack holds such an object.
func (p *pack) size(kind plumbing.ObjectType, hash plumbing.Hash) (int64, error) {
	info := p.objects[hash]
	if info.kind != kind {
		return 0, fault.New(fault.Invalid, "the repository has no %s %s", kind, hash)
	}
	return info.size, nil
}

func (p *pack) copyTo(w io.Writer, hash plumbing.Hash) error {
	object, err := p.file.Get(hash)
	if err != nil {
		return err
	}
	r, err := object.Reader()
	if err != nil {
		return err
	}
	_, err = io.Copy(w, r)
	return errors.Join(err, r.Close())
}

func (p *pack) text(kind plumbing.ObjectType, hash plumbing.Hash) (string, error) {
	if _, err := p.size(kind, hash); err != nil {
		return "", err
	}
	var text strings.Builder
	err := p.copyTo(&text, hash)
	return text.String(), err
}

func (p *pack) commitByPrefix(prefix string) (plumbing.Hash, error) {
	var found []plumbing.Hash
	for hash, info := range p.objects {
		if info.kind == plumbing.CommitObject && strings.HasPrefix(hash.String(), prefix) {
			found = append(found, hash)
		}
	}
	switch len(found) {
	case 0:
		return plumbing.ZeroHash, errNoVersion
	case 1:
		return found[0], nil
	}
	return plumbing.ZeroHash, fault.New(fault.Invalid, "%d commits start with %s", len(found), prefix)
}
