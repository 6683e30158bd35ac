# frozen_string_literal: true

Gem::Specification.new do |spec|
  spec.name = 'hawser-rails'
  spec.version = '0.1.0'
  spec.summary = 'An Action Cable subscription adapter for the Hawser broker'
  spec.authors = ['The Hawser authors']
  spec.license = 'Apache-2.0'
  spec.files = Dir['lib/**/*.rb', 'LICENSE'] # build-gem adds lib/hawser/v1 and the licence.
  spec.required_ruby_version = '>= 3.1'

  spec.add_dependency 'actioncable', '>= 6.1'
  spec.add_dependency 'google-protobuf', '>= 3.21'
  spec.add_dependency 'grpc', '>= 1.51'
end
