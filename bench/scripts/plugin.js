import { measure } from "./work.js";

menshen.tool({ name: "measure", run: measure });
