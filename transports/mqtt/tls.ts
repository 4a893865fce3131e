export { tls } from "../tls/index";
