#include "server/server.h"

int main(int argc, char** argv) { return hawser::Server().Main(argc, argv); }
