package kube

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clouddriver/clouddriver/internal/fault"
)

// ErrChanged means that an object is no longer as it was read, so that a write
// which depended on it was not made.
var ErrChanged = errors.New("it has changed since it was read")

// ErrNoCredentials is for a transport to wrap when it has sent nothing for want of
// them. Such a call is not retried, and says nothing of the cluster.
var ErrNoCredentials = errors.New("no credentials")

// callError is a failed call. Its text, and that of its cause, is safe to show.
type callError struct {
	text  string
	cause error
	// status is 0 if nothing answered with a failure.
	status int
	// fromServer says that the answer was a Kubernetes Status, and not a gateway's.
	fromServer bool
	// temporary says that the same work, done again, may succeed.
	temporary  bool
	retryAfter time.Duration
	// refused says that a write surely had no effect.
	refused bool
	// changed says that a precondition failed.
	changed bool
	// stepFailed says that a step of a JSON patch, perhaps a test, did not apply.
	stepFailed bool
	// immutable says that a field cannot change once it is set.
	immutable bool
	// conflicts are the fields that a server-side apply found with other managers.
	conflicts []metav1.StatusCause
}

func (e *callError) Error() string        { return e.text }
func (e *callError) Unwrap() error        { return e.cause }
func (e *callError) Is(target error) bool { return e.changed && target == ErrChanged }

// failureOf returns what is known of a failed call: nothing, for any other error.
func failureOf(err error) *callError {
	if failed, ok := errors.AsType[*callError](err); ok {
		return failed
	}
	return &callError{}
}

// Status returns the HTTP status of a failed call, or 0 if there is none.
func Status(err error) int { return failureOf(err).status }

// Denied reports whether err is the API server's own 403, and not a gateway's.
func Denied(err error) bool { return Status(err) == http.StatusForbidden && failureOf(err).fromServer }

// forbiddenOrNotFound reports whether the cluster answered, and will not give what was asked for.
func forbiddenOrNotFound(err error) bool {
	return Status(err) == http.StatusForbidden || Status(err) == http.StatusNotFound
}

// Refused reports whether err proves that a write had no effect. After any
// other error, it may have had one.
func Refused(err error) bool { return failureOf(err).refused }

func noAnswer(cause error) error {
	if failed, ok := errors.AsType[*url.Error](cause); ok && errors.Is(cause, ErrNoCredentials) {
		return fault.Wrap(fault.Unavailable, &callError{text: failed.Err.Error(), cause: failed.Err, refused: true})
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](cause)
	return fault.Wrap(fault.Unavailable, &callError{text: cause.Error(), cause: cause, temporary: !untrusted})
}

// unexpectedAnswer is a success that is not what was asked for, such as a login page.
func unexpectedAnswer(why error) error {
	return fault.Wrap(fault.Unavailable, &callError{text: "the answer is not an API server's: " + why.Error(), temporary: true})
}

func notServedError(r Resource, subresource string) error {
	text := fmt.Sprintf("the cluster does not serve %s of %s", path.Join(r.Resource, subresource), r.GroupVersion())
	return fault.Wrap(fault.NotFound, &callError{
		text: text, cause: statusError(http.StatusNotFound, metav1.StatusReasonNotFound, text),
		status: http.StatusNotFound, refused: true,
	})
}

func (c *Client) changedError(action string, t Target) error {
	text := fmt.Sprintf("%s %s in account %s: %s", action, t, c.opts.Account, ErrChanged)
	return fault.Wrap(fault.Conflict, &callError{
		text: text, cause: statusError(http.StatusConflict, metav1.StatusReasonConflict, text), status: http.StatusConflict,
		fromServer: true, temporary: true, refused: true, changed: true,
	})
}

// statusError lets apimachinery's checks, such as IsAlreadyExists, see an error.
func statusError(status int32, reason metav1.StatusReason, text string) error {
	return &apierrors.StatusError{
		ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: status, Reason: reason, Message: text},
	}
}

// refusal turns an answer other than a success into an error.
func (req call) refusal(response *http.Response) error {
	// A refusal may quote an object several times over.
	const longestBody = 16 << 20
	body, _ := io.ReadAll(io.LimitReader(response.Body, longestBody))
	e := &callError{status: response.StatusCode}
	e.refused = e.status/100 == 4 && e.status != http.StatusRequestTimeout
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
		e.retryAfter = time.Duration(seconds) * time.Second
	}

	var said metav1.Status
	e.fromServer = json.Unmarshal(body, &said) == nil && said.Kind == "Status" && said.Status == metav1.StatusFailure
	if !e.fromServer {
		said = metav1.Status{Message: strings.TrimSpace(fmt.Sprintf("the answer was %s: %s", response.Status, body))}
	}
	if said.Details == nil {
		said.Details = &metav1.StatusDetails{}
	}
	code := e.classify(said, req.target)
	e.text = summarize(said, req.masked)
	if e.fromServer && (e.status != http.StatusNotFound || code == fault.NotFound) {
		e.cause = statusError(said.Code, said.Reason, e.text)
	}
	return fault.Wrap(code, e)
}

// classify fills in what a refusal means, and returns its code.
func (e *callError) classify(said metav1.Status, t Target) fault.Code {
	byWebhook := strings.HasPrefix(said.Message, "admission webhook ")
	switch status := e.status; {
	case status == http.StatusNotFound && provesAbsent(said, t):
		return fault.NotFound
	case status == http.StatusNotFound && byWebhook:
		return fault.Invalid
	case status == http.StatusForbidden:
		return fault.Forbidden
	case status == http.StatusUnauthorized:
		return fault.Unavailable
	case status == http.StatusConflict:
		e.conflicts = slices.DeleteFunc(slices.Clone(said.Details.Causes), func(cause metav1.StatusCause) bool {
			return cause.Type != metav1.CauseTypeFieldManagerConflict
		})
		e.temporary = len(e.conflicts) == 0
		e.changed = e.temporary && said.Reason == metav1.StatusReasonConflict && !byWebhook
		return fault.Conflict
	case status == http.StatusInternalServerError && e.fromServer && blamesManifest(said.Message):
		e.refused = true
		return fault.Invalid
	case status/100 != 4, status == http.StatusNotFound, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests:
		e.temporary = true
		return fault.Unavailable
	}
	// The API server says nothing of why a JSON patch does not apply, while every
	// verdict on an object names the object or a cause.
	e.stepFailed = e.status == http.StatusUnprocessableEntity && e.fromServer && !byWebhook &&
		said.Details.Name == "" && len(said.Details.Causes) == 0
	e.immutable = containsAny(said.Message, "is immutable", "may not change once set", "cannot change roleRef",
		"updates to statefulset spec for fields other than", "pod updates may not change fields")
	return fault.Invalid
}

// provesAbsent reports whether a 404 is about the target or its namespace.
func provesAbsent(said metav1.Status, t Target) bool {
	about := said.Details
	if said.Reason != metav1.StatusReasonNotFound || about.Name == "" {
		return false
	}
	resource, _, _ := strings.Cut(about.Kind, "/")
	if about.Name == t.Name && (resource == t.Resource.Resource || strings.EqualFold(resource, t.Resource.Kind)) {
		return true
	}
	return about.Name == t.Namespace && resource == "namespaces"
}

// blamesManifest spots the mistakes in a manifest or patch that an API server
// reports as its own internal error.
func blamesManifest(message string) bool {
	return !containsAny(message, "conversion webhook", "failed calling webhook") && containsAny(message,
		"failed to create typed patch object", "failed to create typed live object", "failed to convert new object",
		"unable to convert unstructured object", "does not contain declared merge key", "unable to find api field",
		"illegal base64 data", "request is too large", "message larger than max")
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
