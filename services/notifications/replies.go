package notifications

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	gomail "github.com/wneessen/go-mail"

	"orderflow/shared/failure"
)

// aboutTheServer lists the replies that no e-mail is to blame for: none at all, "service not
// available", and those about our login.
var aboutTheServer = []int{0, 421, 530, 534, 535, 538}

var (
	// enhancedStatus finds the code of RFC 3463, such as 5.1.1. The library looks for it only if the server has
	// announced such codes, and many send them without that.
	enhancedStatus = regexp.MustCompile(`(?:: 5\d\d "?|\(#)(5\.\d{1,3}\.\d{1,3})\b`)
	// badRecipient is no such mailbox or domain, a malformed address, or a mailbox that has moved or is disabled.
	badRecipient = []string{"5.1.0", "5.1.1", "5.1.2", "5.1.3", "5.1.4", "5.1.6", "5.1.10", "5.2.1"}
	// saysBadRecipient is for the servers that send no such code. A bare 550 can as well be about our quota.
	saysBadRecipient = regexp.MustCompile(
		`(?i)no such|unknown|invalid|not (exist|found)|no mailbox|mailbox (name|unavailable|disabled)|unroute?able`)
	// badContent is a mail that is too large, or that the server cannot convert.
	badContent = regexp.MustCompile(`^5\.(2\.3|3\.4|6\.\d+)$`)
	// aboutTheSender finds the servers that check our address late, and report it as a fault of the recipient's.
	aboutTheSender = regexp.MustCompile(`(?i)\bsender\b|\brelay(ing)? (access |not |denied)`)
)

// blame says what a refusal costs. Only a bad recipient is permanent. A server also answers 5xx about our sender, its
// policy or our quota, and each of those would make a dead letter of every e-mail.
func blame(refusal *gomail.SendError) error {
	code, status := refusal.ErrorCode(), ""
	if found := enhancedStatus.FindStringSubmatch(refusal.Error()); found != nil {
		status = found[1]
	}
	// The library's own text names the customer.
	err := fmt.Errorf("the mail server gave reply %s while %s",
		strings.TrimSpace(fmt.Sprint(code, " ", status)), refusal.Reason)
	unknownMailbox := slices.Contains(badRecipient, status) ||
		(status == "" && slices.Contains([]int{550, 551, 553}, code) && saysBadRecipient.MatchString(refusal.Error()))
	switch {
	case code == 0 && refusal.Reason == gomail.ErrSMTPDataClose:
		return failure.AsLater(fmt.Errorf("%w: the mail server did not answer its end", ErrMaybeSent), 0)
	case slices.Contains(aboutTheServer, code):
		return failure.AsOutage(err)
	case refusal.Reason == gomail.ErrSMTPRcptTo && unknownMailbox && !aboutTheSender.MatchString(refusal.Error()):
		return failure.AsPermanent(err)
	case badContent.MatchString(status):
		return err
	}
	return failure.AsLater(err, 0)
}
