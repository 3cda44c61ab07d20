// Package job runs long operations. Watchers pull a job's progress when they
// please, so a slow window cannot slow the work.
package job

import (
	"context"
	"sync"
)

// Progress is where a job stands.
type Progress struct {
	Stage string
	// Done and Total are in the stage's own unit. Total is 0 if unknown.
	Done, Total int64
	// InBytes is set when that unit is bytes.
	InBytes bool
}

// Share is the part done, from 0 to 1; 0 if the total is unknown.
func (p Progress) Share() float64 {
	if p.Total <= 0 {
		return 0
	}
	return min(float64(p.Done)/float64(p.Total), 1)
}

// Job is one running or finished operation.
type Job struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error

	mu       sync.Mutex
	progress Progress
}

// Start runs work in the background. It may call report from any goroutine.
func Start(work func(ctx context.Context, report func(Progress)) error) *Job {
	ctx, cancel := context.WithCancel(context.Background())
	j := &Job{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(j.done)
		defer cancel()
		j.err = work(ctx, func(progress Progress) {
			j.mu.Lock()
			defer j.mu.Unlock()
			j.progress = progress
		})
	}()
	return j
}

// Progress returns the latest report.
func (j *Job) Progress() Progress {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.progress
}

// Cancel asks the job to end, without waiting for it.
func (j *Job) Cancel() { j.cancel() }

// Done is closed when the job has ended.
func (j *Job) Done() <-chan struct{} { return j.done }

// Wait returns the job's error once it has ended.
func (j *Job) Wait() error {
	<-j.done
	return j.err
}
