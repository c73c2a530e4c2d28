package collector_test

import (
	"fmt"
	"log"

	"github.com/peerproof/peerproof/collector"
)

func ExampleLocator() {
	locator, err := collector.NewLocator(collector.Secret{Label: "the key", Text: "k7/Qz94x+Lm2", MinPart: 8})
	if err != nil {
		log.Fatal(err)
	}
	const text = `plain k7/Qz94x+Lm2, cut k7/Qz94x+, ?key=k7%2FQz94x%2BLm2&x=1, "k7\\\/Qz94x+Lm2", base64 azcvUXo5NHgrTG0y.`
	for _, found := range locator.Locate(text) {
		fmt.Println(text[found.Start:found.End])
	}
	// Output:
	// k7/Qz94x+Lm2
	// k7/Qz94x+
	// k7%2FQz94x%2BLm2
	// k7\\\/Qz94x+Lm2
	// azcvUXo5NHgrTG0y
}
