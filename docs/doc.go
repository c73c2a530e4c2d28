// Package docs holds the manual. Its tests keep the manual true.
package docs
