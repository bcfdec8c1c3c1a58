package observe

import (
	"io"
	"os"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// NewLogger writes JSON lines, or columns when a person is watching.
func NewLogger(to io.Writer, threshold zapcore.LevelEnabler) *zap.Logger {
	format := zap.NewProductionEncoderConfig()
	format.TimeKey = "time"
	format.EncodeTime = zapcore.RFC3339NanoTimeEncoder
	format.EncodeDuration = zapcore.StringDurationEncoder
	encoder := zapcore.NewJSONEncoder(format)
	if isTerminal(to) {
		format.EncodeTime = zapcore.TimeEncoderOfLayout("15:04:05.000")
		format.EncodeLevel = zapcore.CapitalLevelEncoder
		encoder = zapcore.NewConsoleEncoder(format)
	}
	core := zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(to)), threshold)
	// A fault that every request meets must not make the log the bottleneck.
	return zap.New(sampledCore{Core: zapcore.NewSamplerWithOptions(core, time.Second, 100, 1000), whole: core})
}

// RequestLog names the logger of the lines about requests, which have their own bounds.
const RequestLog = "request"

// sampledCore samples every logger but RequestLog: an access log with gaps would mislead.
type sampledCore struct {
	zapcore.Core
	whole zapcore.Core
}

func (c sampledCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if entry.LoggerName == RequestLog {
		return c.whole.Check(entry, checked)
	}
	return c.Core.Check(entry, checked)
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
