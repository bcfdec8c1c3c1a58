package config

// Pages brands the pages that the gateway shows to shoppers.
type Pages struct {
	// Language is the language of every page. Default: the browser's.
	Language string `yaml:"language" words:"en zh"`
	// Title is the shop's name. Default none.
	Title string `yaml:"title"`
	// Logo and Stylesheet are URLs. Default none.
	Logo       string `yaml:"logo"`
	Stylesheet string `yaml:"stylesheet"`
	// Home is where the link back to the shop leads. Default /.
	Home string `yaml:"home"`
}
