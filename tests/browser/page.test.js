// One process runs all tests, so that the browser starts once.

import "./results.js";
import "./navigation.js";
import "./given.js";
import "./appearance.js";
import "./fit.js";
import "./picture.js";
