package page

// policy is the page's Content-Security-Policy: the gateway's own files, and the hosts of the provider in use.
func policy(provider string) string {
	const always = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'; "
	var hosts, eval string
	switch provider {
	case "turnstile":
		hosts = "https://challenges.cloudflare.com"
	case "hcaptcha":
		hosts = "https://hcaptcha.com https://*.hcaptcha.com"
	case "recaptcha":
		hosts = "https://www.recaptcha.net/recaptcha/ https://www.google.com/recaptcha/ https://recaptcha.google.com/recaptcha/ " +
			"https://www.gstatic.com/recaptcha/ https://www.gstatic.cn/recaptcha/"
	case "geetest":
		hosts = "https://*.geetest.com https://*.geevisit.com https://*.gsensebot.com"
		eval = " 'unsafe-eval'" // sites that use GeeTest allow this for its script
	default:
		return always + "script-src 'self'; worker-src 'self'; connect-src 'self'; style-src 'self'; img-src data:"
	}
	// The widgets style the elements that they add to the page.
	return always + "script-src 'self' " + hosts + eval + "; connect-src 'self' " + hosts + "; frame-src " + hosts +
		"; style-src 'self' 'unsafe-inline' " + hosts + "; img-src data: " + hosts + "; font-src data: " + hosts
}
