// Runs a shell line with AREAMESH_BIN set, so that the test processes under it share one build.
import { spawnSync } from "node:child_process";
import { command } from "./world.js";

const env = { ...process.env, AREAMESH_BIN: await command() };
process.exitCode = spawnSync(process.argv[2], { shell: true, stdio: "inherit", env }).status ?? 1;
