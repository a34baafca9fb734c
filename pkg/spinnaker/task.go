package spinnaker

// TaskRef is the answer to a submitted operation.
type TaskRef struct {
	ID          string `json:"id"`
	ResourceURI string `json:"resourceUri"`
}

// Task is the state of a submitted operation, as Orca polls it.
type Task struct {
	ID            string         `json:"id"`
	RequestID     string         `json:"requestId"`
	OwnerID       string         `json:"ownerId"`
	StartTimeMs   int64          `json:"startTimeMs"`
	Status        TaskStatus     `json:"status"`
	History       []HistoryEntry `json:"history"`
	ResultObjects []Result       `json:"resultObjects"`
}

// TaskStatus says whether a task has ended, and how. Retryable is always
// false, because temporary failures are retried inside the task.
type TaskStatus struct {
	Phase     string `json:"phase"`
	Status    string `json:"status"`
	Complete  bool   `json:"complete"`
	Completed bool   `json:"completed"`
	Failed    bool   `json:"failed"`
	Retryable bool   `json:"retryable"`
}

// HistoryEntry is one line of a task's log.
type HistoryEntry struct {
	Phase  string `json:"phase"`
	Status string `json:"status"`
}

// Result is what one operation did or, with Type "EXCEPTION", why it failed.
//
// A nil field is left out and an empty one is sent. The difference matters:
// Orca fills a missing key from the outputs of earlier stages.
type Result struct {
	Manifests                []map[string]any    `json:"manifests,omitzero"`
	ManifestNamesByNamespace map[string][]string `json:"manifestNamesByNamespace,omitzero"`
	CreatedArtifacts         []Artifact          `json:"createdArtifacts,omitzero"`
	BoundArtifacts           []Artifact          `json:"boundArtifacts,omitzero"`
	DeployedNamesByLocation  map[string][]string `json:"deployedNamesByLocation,omitzero"`

	Type    string `json:"type,omitempty"`
	Message string `json:"message,omitempty"`
}

// Error is the body of every reply with a status of 400 or above.
type Error struct {
	Timestamp int64  `json:"timestamp"`
	Status    int    `json:"status"`
	Reason    string `json:"error"`
	Message   string `json:"message"`
	// Errors repeats Message, because it is what Deck shows.
	Errors []string `json:"errors"`
}

func (e *Error) Error() string { return e.Message }
