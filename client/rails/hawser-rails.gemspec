# frozen_string_literal: true

Gem::Specification.new do |spec|
  spec.name = 'hawser-rails'
  spec.version = '0.1.0'
  spec.summary = 'Runs Action Cable behind the Hawser broker, or on it as a subscription adapter'
  spec.authors = ['The Hawser authors']
  spec.license = 'Apache-2.0'
  spec.files = Dir['lib/**/*.{rb,binpb}', 'LICENSE'] # build-gem adds the last two.
  spec.bindir = 'exe'
  spec.executables = ['hawser-rails']
  spec.required_ruby_version = '>= 3.1'

  spec.add_dependency 'actioncable', '>= 6.1'
  spec.add_dependency 'concurrent-ruby', '>= 1.1'
  spec.add_dependency 'google-protobuf', '>= 3.21'
  spec.add_dependency 'grpc', '>= 1.51'
end
