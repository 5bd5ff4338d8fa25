package oneline

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

const scotland = "🏴\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F"

var untouched = []string{
	"", "Ada Lovelace", "Zoë", "山田太郎", "葛\U000E0100城", "한글", "שָׁלוֹם", "ကြွှော်", "<b>x</b>",
	"می\u200cخواهم", "علی\u200cرضا", "क्\u200dष", "क्\u200cष", "ශ්\u200dරී", "র\u200d্যাব", "ᠬᠠᠷ\u180eᠠ", "\u0600١",
	"👨\u200d👩\u200d👧", "👩🏽\u200d🚀", "🏳\ufe0f\u200d🌈", "🙂\u200d↔\ufe0f", "❤\ufe0f", "1\ufe0f\u20e3", "🇳🇴", scotland,
}

var changed = map[string]string{
	"\u200b": "", "\u3164": "", "\uffa0\u115f\u1160": "", "\u2800": "", "\u200d\u200c": "", "\ufe0f": "", "\u0301": "", "\u034f\u00ad": "",
	"Ada\u200b": "Ada", "A\u200dd\u200ca\ufe0f": "Ada", "\ufeffAda\u2060": "Ada", "Ada\U000E0041\U000E007F": "Ada", "A\x1bda\u009b": "Ada",
	"\u202eAda": "Ada", "\u2067Ada\u2069\u200f\u061c": "Ada", "\u0301Ada": "Ada",
	" Ada \u2028\u2029\n\tL\u00a0": "Ada L", "Ada \u200d L": "Ada L", "Zoe\u200b\u0308": "Zoë", "Zoe\u200d\u0308": "Zoë", "A\xffda": "A\ufffdda",
	"علی\u200c": "علی", "علی\u200c\u200cرضا": "علی\u200cرضا", "👩\u200d": "👩", "👩\u200d\u200d🚀": "👩\u200d🚀", "❤\ufe0f\ufe0f": "❤\ufe0f",
	"x" + strings.Repeat("\u0489", 50): "x" + strings.Repeat("\u0489", maxMarks),
}

func TestWritingAndEmojiStayAsTheyAre(t *testing.T) {
	for _, text := range untouched {
		if got := Clean(text); got != text {
			t.Errorf("%+q became %+q", text, got)
		}
	}
}

func TestWhatIsInvisibleOrDisturbsGoes(t *testing.T) {
	for text, want := range changed {
		if got := Clean(text); got != want {
			t.Errorf("%+q became %+q, want %+q", text, got, want)
		}
	}
}

func FuzzClean(f *testing.F) {
	for _, text := range untouched {
		f.Add(text)
	}
	for text := range changed {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := Clean(text)
		disturbs := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) }
		first, _ := utf8.DecodeRuneInString(got)
		if !utf8.ValidString(got) || strings.ContainsFunc(got, disturbs) || Invisible(first) || Clean(got) != got {
			t.Errorf("%+q became %+q, and then %+q", text, got, Clean(got))
		}
	})
}
